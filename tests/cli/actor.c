/* actor.c: plays a GPU program and the preload library in one, with times that tests can foresee.
 *
 * It allocates `cold` (group csr), then `hot` (group hash), 32 MiB each. A launch reads `cold` once
 * and `hot` ten times, and takes 1 ms, plus the time to read at 10 GB/s what lies on the host.
 * Each run adds a line of JSON to $ACTOR_LOG. Its arguments are traits, which `has` looks up. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "plans/placement.h"
#include "plans/settings.h"
#include "recording/writer.h"
#include "support/json.h"
#include "support/numbers.h"
#include "support/text.h"

enum { OBJECTS = 2, LAUNCHES = 20, PAGES_EACH = 512, LINK_BYTES_PER_NS = 10 };

static const struct {
    const char *name, *group;
    uint64_t reads;
} objects[OBJECTS] = {{"cold", "csr", 1}, {"hot", "hash", 10}};

static char **traits;
static struct umt_settings settings;
static struct umt_writer *writer;
static uint64_t host_bytes[OBJECTS];

static bool has(const char *trait)
{
    for (char **word = traits; *word; word++)
        if (!strcmp(*word, trait))
            return true;
    return false;
}

#define RECORD(kind, ...)                                                                        \
    (umt_writer_add(writer, &(struct umt_event){.type = UMT_EVENT_##kind, __VA_ARGS__}, NULL) || \
     (abort(), false))

static void begin_recording(void)
{
    const char *path = settings.output;
    char *sibling = umt_format("%.*s.%d.umt", (int)strlen(path) - 4, path, getpid());
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    writer = umt_writer_open(fd >= 0 ? fd : creat(sibling, 0644), path, NULL);
    free(sibling);
    RECORD(RUN, .run = {.backend = umt_backend_name(settings.backend),
                        .budget_bytes = settings.budget_bytes,
                        .probes = settings.probes ? UMT_PROBES_PAGES : UMT_PROBES_OFF,
                        .sample_rate = 1,
                        .rank = (uint32_t)settings.rank,
                        .gpu = "Actor",
                        .gpu_bytes = UMT_GIB,
                        .gpu_count = 1,
                        .ranks_per_gpu = (uint32_t)settings.ranks_per_gpu,
                        .pcie_generation = 3,
                        .pcie_lanes = 16});
}

static uint64_t first_page(uint32_t object)
{
    return (object + 1) * UINT64_C(4096);
}

/* Returns the bytes on the device. */
static uint64_t allocate(const struct umt_plan *plan)
{
    struct umt_placer *placer =
        umt_placer_create(plan, settings.budget_bytes ? settings.budget_bytes : UMT_GIB, 512);
    struct umt_placement placements[OBJECTS];
    for (uint32_t i = 0; i < OBJECTS; i++) {
        const char *name = objects[i].name, *group = has("ungrouped") ? "" : objects[i].group;
        struct umt_subject subject = {name, umt_plan_group(plan, name, group), 1,
                                      PAGES_EACH * UMT_PAGE_BYTES};
        umt_placer_place(placer, &subject, &placements[i]);
        umt_vec_each (piece, &placements[i].pieces)
            host_bytes[i] += piece->on_device ? 0 : piece->bytes;
        RECORD(OBJECT, .object = {i, name, group, "actor.c:1"});
        RECORD(ALLOC, .alloc = {.id = i,
                                .object = i,
                                .address = first_page(i) << UMT_PAGE_SHIFT,
                                .bytes = subject.bytes,
                                .host_bytes = host_bytes[i]});
    }
    uint64_t device_bytes = umt_placer_device_bytes(placer);
    for (size_t i = 0; i < OBJECTS; i++)
        umt_placer_release(placer, &placements[i]);
    umt_placer_destroy(placer);
    return device_bytes;
}

/* Returns its duration. */
static uint64_t launch(void)
{
    static struct umt_page_use pages[OBJECTS * PAGES_EACH];
    struct umt_launch launch = {.grid = {4096, 1, 1}, .block = {256, 1, 1}, .duration_ns = 1000000};
    for (uint32_t i = 0; i < UMT_COUNT(pages); i++) {
        uint64_t bytes = objects[i / PAGES_EACH].reads * UMT_PAGE_BYTES;
        pages[i] = (struct umt_page_use){.page = first_page(i / PAGES_EACH) + i % PAGES_EACH,
                                         .kinds = 1 << UMT_READ,
                                         .accesses = {bytes / 4},
                                         .bytes = {bytes},
                                         .sectors = {bytes / 32},
                                         .lines = bytes / 128,
                                         .steps = bytes / 128,
                                         .moments = i < PAGES_EACH ? 1 : UINT32_MAX};
    }
    for (size_t i = 0; i < OBJECTS; i++)
        launch.duration_ns += host_bytes[i] * objects[i].reads / LINK_BYTES_PER_NS;
    if (settings.probes && has("untraced")) {
        launch.flags = UMT_LAUNCH_GUESSED;
        launch.pointed = (const uint64_t[]){0, 1};
        launch.pointed_count = OBJECTS;
        RECORD(LAUNCH, .launch = launch);
        return launch.duration_ns;
    }
    if (settings.probes) {
        launch.flags = UMT_LAUNCH_PROBED;
        launch.duration_ns *= 3;
        launch.pages = pages;
        launch.page_count = UMT_COUNT(pages);
    }
    RECORD(LAUNCH, .launch = launch);
    return launch.duration_ns;
}

static void log_run(uint64_t launches)
{
    char input[32] = "";
    FILE *log = fopen(getenv("ACTOR_LOG"), "a");
    struct umt_json json = {.out = log};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "backend", umt_backend_name(settings.backend));
    umt_json_string(&json, "input", has("reads") ? fgets(input, sizeof input, stdin) : NULL);
    umt_json_count(&json, "launches", launches);
#define LOG_SETTING(name) umt_json_count(&json, #name, settings.name)
    LOG_SETTING(budget_bytes), LOG_SETTING(host_budget_bytes), LOG_SETTING(reported_memory_bytes);
    LOG_SETTING(probes), LOG_SETTING(exact), LOG_SETTING(skip), LOG_SETTING(faults);
    LOG_SETTING(ballast), LOG_SETTING(dry_run);
    umt_json_end(&json);
    fclose(log);
}

int main(int argc, char **argv)
{
    traits = argv + (argc > 0);
    struct umt_plan plan = {0};
    umt_settings_import(&settings);
    umt_settings_share(&settings, 1);
    if (!umt_plan_read(&plan, settings.plan, NULL))
        abort();
    begin_recording();
    struct umt_end end = {.device_peak_bytes = allocate(&plan)};
    umt_plan_free(&plan);
    end.host_peak_bytes = host_bytes[0] + host_bytes[1];
    RECORD(KERNEL, .kernel = {0, "sweep", has("untraced") && settings.probes ? "no PTX" : ""});

    uint64_t wanted =
        has("endless") ? INT32_MAX : LAUNCHES + (has("fickle") && end.host_peak_bytes);
    uint64_t launches = 0, ns = 0;
    while (launches < wanted && !end.stopped) {
        ns += launch();
        end.stopped = ++launches == settings.stop_launches ||
                      (settings.stop_gpu_ns && ns >= settings.stop_gpu_ns);
    }
    log_run(launches);
    umt_writer_flush(writer, NULL);
    if (has("interrupts") && end.host_peak_bytes)
        kill(getppid(), SIGINT);
    if ((has("hangs") || has("interrupts")) && end.host_peak_bytes)
        pause();
    RECORD(END, .end = end);
    umt_writer_close(writer, NULL);
    puts("the answer");
    return has("fails") ? (fputs("my own complaint\n", stderr), 3) : 0;
}

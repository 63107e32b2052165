/* umtune doctor: what works on this machine, and the fix for each thing that does not. */
#include "cli/commands/commands.h"
#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "cli/gpu/doctor_trial.h"
#include "cli/process/child.h"
#include "driver/cupti.h"
#include "driver/gpu.h"
#include "hints/managed.h"
#include "plans/settings.h"
#include "support/json.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

/* The oldest that a use works with. A driver goes by the CUDA version that it reports. */
struct needs {
    unsigned compute_capability;
    int cuda_version, driver_release;
};

/* Recording loads PTX of umtune's own, and CUDA 13 makes none for cards before Turing. */
#define OLDEST_GPU_OF_TOOLKIT (CUDA_VERSION >= 13000 ? 75 : 60)

/* 12.2 has host memory in cuMemCreate, 12.4 tells a kernel's parameters, and 12.5 records an event
 * for a whole context. */
static const struct needs to_record = {OLDEST_GPU_OF_TOOLKIT, 12040, 550},
                          to_map = {60, 12020, 535}, to_page = {60, 12040, 550},
                          to_move = {60, 12050, 555};

static bool as_program;

struct finding {
    const char *topic;
    bool ok;
    char *text;
};

struct examination {
    struct umt_driver cu;
    struct umt_gpu gpu; /* the first */
    int cuda_version;
    bool has_gpu;
    UMT_VEC(struct finding) findings;
};

#define find(exam, topic, ok, ...) \
    umt_vec_push(&(exam)->findings, (struct finding){topic, ok, umt_format(__VA_ARGS__)})

static void examine_link(struct examination *exam, const struct umt_gpu *gpu)
{
    if (gpu->coherent_link)
        find(exam, "link", true, "coherent, with native atomics to host memory");
    else if (gpu->pcie_generation)
        find(exam, "link", true, "PCIe %u x%u", gpu->pcie_generation, gpu->pcie_lanes);
    else
        find(exam, "link", true, "not shown by the system; 'umtune calibrate' measures it");
}

static void examine_gpus(struct examination *exam)
{
    int count = 0;
    exam->cu.cuDeviceGetCount(&count);
    if (!count)
        find(exam, "gpu", false, "none is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (CUdevice device = 0; device < count; device++) {
        struct umt_gpu gpu;
        struct umt_error why;
        if (!umt_gpu_describe(&exam->cu, device, &gpu, &why)) {
            find(exam, "gpu", false, "%s; check nvidia-smi", why.message);
            continue;
        }
        find(exam, "gpu", true, "%s, %s, compute capability %u.%u%s", gpu.name,
             umt_size_label(gpu.bytes).text, gpu.compute_capability / 10,
             gpu.compute_capability % 10, gpu.drives_display ? ", drives a display" : "");
        examine_link(exam, &gpu);
        exam->gpu = exam->has_gpu ? exam->gpu : gpu;
        exam->has_gpu = true;
    }
}

static void examine_driver(struct examination *exam)
{
    struct umt_text text = {0};
    exam->cu.cuDriverGetVersion(&exam->cuda_version);
    if (exam->gpu.driver_release)
        umt_text_printf(&text, "release %u, ", exam->gpu.driver_release);
    umt_text_printf(&text, "CUDA %d.%d", exam->cuda_version / 1000, exam->cuda_version % 1000 / 10);
    if (exam->cuda_version < to_move.cuda_version)
        umt_text_printf(&text, "; update it to release %d or later", to_move.driver_release);
    find(exam, "driver", exam->cuda_version >= to_move.cuda_version, "%s", text.chars);
    umt_text_free(&text);
}

static bool driver_serves_toolkit(const struct examination *exam)
{
    return exam->cuda_version / 1000 >= CUDA_VERSION / 1000;
}

static void examine_toolkit(struct examination *exam)
{
    const char *remark = "";
    if (!driver_serves_toolkit(exam))
        remark = ", which this driver cannot run; update it, or build with CUDA 12.4 or later";
    else if (exam->cuda_version < CUDA_VERSION)
        remark = ", which is newer than the driver; to record programs built with it, keep its "
                 "ptxas on the PATH, or set CUDA_HOME";
    find(exam, "toolkit", driver_serves_toolkit(exam), "umtune was built with CUDA %d.%d%s",
         CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, remark);
}

static void lend_no_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = NULL;
    *size = *most_records = 0;
}

static void take_no_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t used)
{
    (void)context, (void)stream, (void)buffer, (void)size, (void)used;
}

/* Goes through the very steps of `record --faults`, which need no managed memory. */
static void examine_cupti(struct examination *exam)
{
    struct umt_cupti cupti;
    struct umt_error why;
    if (!umt_cupti_open(&cupti, &exam->cu, &why) ||
        umt_cupti_start(&cupti, lend_no_buffer, take_no_buffer, &why) != CUPTI_SUCCESS) {
        find(exam, "cupti", false, "%s", why.message);
        return;
    }
    uint32_t version = 0;
    cupti.cuptiGetVersion(&version);
    umt_cupti_stop(&cupti);
    find(exam, "cupti", true, "version %u accepts the Unified Memory counters", version);
}

static void examine_paging(struct examination *exam)
{
    struct umt_error why;
    bool can_page = umt_managed_check(&exam->cu, 0, &why);
    find(exam, "paging", can_page, "%s", can_page ? "on demand" : why.message);
}

static void examine_no_managed(struct examination *exam)
{
    find(exam, "lock", true, "%s",
         umt_managed_forbidden() ? "on: UMTUNE_NO_MANAGED keeps managed memory from the driver"
                                 : "off; on a shared GPU, set UMTUNE_NO_MANAGED=1");
}

/* `lack` is NULL if nothing but age could stand in the way. Returns true, with no finding, if
 * nothing does. */
static bool meets(struct examination *exam, const char *use, const struct needs *needs,
                  const char *lack)
{
    size_t findings = exam->findings.count;
    unsigned oldest = needs->compute_capability, found = exam->gpu.compute_capability;
    if (!exam->has_gpu)
        find(exam, use, false, "needs a GPU; show, predict, tune and report work on recordings");
    else if (found < oldest)
        find(exam, use, false, "needs compute capability %u.%u or later; %s", oldest / 10,
             oldest % 10,
             found >= to_map.compute_capability
                 ? "build umtune with CUDA 12, which goes down to 6.0"
                 : "use a newer GPU");
    else if (exam->cuda_version < needs->cuda_version)
        find(exam, use, false, "needs driver %d or later; update the driver",
             needs->driver_release);
    else if (!driver_serves_toolkit(exam))
        find(exam, use, false, "needs umtune built with the driver's CUDA version");
    else if (lack)
        find(exam, use, false, "%s", lack);
    return exam->findings.count == findings;
}

static void try_use(struct examination *exam, const char *use, enum umt_backend backend,
                    bool probes)
{
    struct umt_error why;
    bool works = umt_doctor_trial(backend, probes, &why);
    find(exam, use, works, "%s",
         !works   ? why.message
         : probes ? "works: a test kernel was traced"
                  : "works: a test kernel ran on mapped host memory");
}

static void examine_uses(struct examination *exam)
{
    int can_map = 0;
    if (exam->has_gpu)
        exam->cu.cuDeviceGetAttribute(&can_map,
                                      CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
    const char *for_mapping =
        can_map ? NULL : "this GPU lacks virtual memory management; use --backend managed";
    const char *for_paging =
        umt_managed_forbidden() ? "forbidden by UMTUNE_NO_MANAGED; use --backend pinned, or predict"
        : exam->gpu.can_page    ? NULL
                                : "needs paging; use --backend pinned";
    if (meets(exam, "record", &to_record, NULL))
        try_use(exam, "record", UMT_DEFAULT_RECORD_BACKEND, true);
    umt_each_backend (backend) {
        const struct umt_backend_traits *traits = umt_backend_traits(backend);
        if (traits->needs_managed_memory && meets(exam, traits->name, &to_page, for_paging))
            find(exam, traits->name, true, "should work; `umtune selftest` tries it");
        if (traits->is_tuned_by_default &&
            meets(exam, traits->name, traits->moves_data ? &to_move : &to_map, for_mapping))
            try_use(exam, traits->name, backend, false);
    }
}

/* Of the python3 on the PATH, which is the user's. One that is missing or fails has none. */
static void examine_frameworks(struct examination *exam)
{
    extern const char umt_doctor_frameworks_source[];
    static const char *const topics[] = {"python", "pytorch", "cupy", "jax"};
    char *words[] = {"python3", "-c", (char *)umt_doctor_frameworks_source, NULL};
    FILE *answer = tmpfile();
    if (!answer)
        return;
    struct umt_child child = {words, {-1, fileno(answer), fileno(answer)}, .timeout_seconds = 30};
    struct umt_child_result result;
    struct umt_error why;
    umt_child_run(&child, &result, &why);
    char line[1024], sign, topic[16];
    int text;
    for (fseek(answer, 0, SEEK_SET); fgets(line, sizeof line, answer);)
        for (size_t i = 0; i < UMT_COUNT(topics); i++)
            if (sscanf(line, "%c %15s %n", &sign, topic, &text) == 2 && !strcmp(topic, topics[i]))
                find(exam, topics[i], sign == '+', "%.*s", (int)strcspn(line + text, "\n"),
                     line + text);
    fclose(answer);
}

static void examine(struct examination *exam)
{
    struct umt_error why;
    if (umt_driver_start(&exam->cu, &why))
        examine_gpus(exam);
    else
        find(exam, exam->cu.library ? "gpu" : "driver", false, "%s", why.message);
    if (exam->has_gpu) {
        examine_driver(exam);
        examine_toolkit(exam);
        examine_paging(exam);
        examine_cupti(exam);
    }
    examine_no_managed(exam);
    examine_uses(exam);
    if (!umt_interrupt)
        examine_frameworks(exam);
}

static void print_table(const struct examination *exam)
{
    umt_vec_each (finding, &exam->findings)
        printf("%-8s %s%-3s%s %s\n", finding->topic,
               umt_style(stdout, finding->ok ? UMT_GREEN : UMT_RED), finding->ok ? "ok" : "no",
               umt_style(stdout, UMT_PLAIN), finding->text);
}

static void print_json(const struct examination *exam)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_bool(&json, "locked", umt_managed_forbidden());
    umt_json_array(&json, "checks");
    umt_vec_each (finding, &exam->findings) {
        umt_json_object(&json, NULL);
        umt_json_string(&json, "topic", finding->topic);
        umt_json_bool(&json, "ok", finding->ok);
        umt_json_string(&json, "text", finding->text);
        umt_json_end(&json);
    }
    umt_json_end(&json);
    umt_json_end(&json);
}

static int run(struct umt_call *call, struct umt_error *err)
{
    if (as_program)
        return umt_doctor_program(err) ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
    struct examination exam = {0};
    examine(&exam);
    if (!umt_interrupt)
        (call->json ? print_json : print_table)(&exam);
    umt_vec_each (finding, &exam.findings)
        free(finding->text);
    umt_vec_free(&exam.findings);
    return umt_interrupt ? umt_failure_status() : UMT_EXIT_OK;
}

const struct umt_command command_doctor = {
    .name = "doctor",
    .summary = "say what works on this machine, and how to mend what does not",
    .description = "Checks the GPU, link, driver, toolkit, paging, CUPTI and the frameworks of the "
                   "python3 on the PATH. Then it runs a test program of 4 MiB under the preload "
                   "library, with probes and on host memory. It asks for no managed memory, and "
                   "exits with 0 whatever it finds.",
    .example = "umtune doctor",
    .options =
        (const struct umt_option[]){
            {"program", NULL, "be that test program", .flag = &as_program},
            {0},
        },
    .takes = UMT_TAKES_JSON,
    .run = run,
};

#include "model/machine.h"

#include <ctype.h>
#include <stddef.h>
#include <unistd.h>

#include "model/trace/operations.h"
#include "plans/lines.h"
#include "support/file.h"
#include "support/size.h"

#define FORMAT_WORD "umtune-machine"
#define FORMAT_NEWEST 1

static const struct field {
    const char *key, *meaning;
    size_t offset;
    bool of_link; /* in proportion to the link's speed */
} fields[] = {
#define FIELD(key, of_link, meaning)                              \
    {                                                             \
#key, meaning, offsetof(struct umt_machine, key), of_link \
    }
    FIELD(driver_release, false, "whose Unified Memory rules apply"),
    FIELD(to_device_bytes, true, "a second, by copies"),
    FIELD(to_host_bytes, true, "a second, by copies"),
    FIELD(read_bytes, true, "a second, by kernels in host memory"),
    FIELD(write_bytes, true, "a second"),
    FIELD(read_requests, true, "a second, scattered"),
    FIELD(write_requests, true, "a second, scattered"),
    FIELD(atomics, true, "a second, scattered"),
    FIELD(update_share, false, "of those rates, while a kernel reads and writes"),
    FIELD(round_trips, false, "a second, of accesses that wait for each other"),
    FIELD(near_bytes, false, "of host memory, within which requests are faster"),
    FIELD(near_gain, false, "times"),
    FIELD(translated_bytes, false, "of host memory, past which they are far slower"),
    FIELD(translations, false, "a second, past that"),
    FIELD(device_bytes, false, "a second, in the card's own memory"),
    FIELD(duplex_share, false, "of the copies' rates, while both ways are busy"),
    FIELD(quiet_points, false, "a second, with nothing to move"),
    FIELD(remaps, false, "a second, beside their copies"),
    FIELD(remap_bytes, false, "a second, likewise"),
    FIELD(pinned_bytes, false, "a second, of new host memory"),
    FIELD(paging_scale, false, "times the built-in cost of a fault"),
#undef FIELD
};

static const struct umt_machine pcie5 = {
    .driver_release = 580,
    .to_device_bytes = 55.5e9,
    .to_host_bytes = 55.3e9,
    .read_bytes = 51.3e9,
    .write_bytes = 50.7e9,
    .read_requests = 530e6,
    .write_requests = 535e6,
    .atomics = 320e6,
    .update_share = 0.82,
    .round_trips = 1e6,
    .near_bytes = 16.0 * UMT_MIB,
    .near_gain = 1.3,
    .translated_bytes = 512.0 * UMT_MIB,
    .translations = 44e6,
    .device_bytes = 2588e9,
    .duplex_share = 0.9,
    .quiet_points = 10e3,
    .remaps = 6.7e3,
    .remap_bytes = 540e9,
    .pinned_bytes = 4.4e9,
    .paging_scale = 1,
};

static double *value_of(struct umt_machine *machine, const struct field *field)
{
    return (double *)((char *)machine + field->offset);
}

/* Each generation doubles the one before. */
static void built_in(struct umt_machine *machine, unsigned generation, unsigned lanes)
{
    *machine = pcie5;
    double speed = (double)(1 << generation) / (1 << 5) * lanes / 16;
    for (size_t i = 0; i < UMT_COUNT(fields); i++)
        if (fields[i].of_link)
            *value_of(machine, &fields[i]) *= speed;
    snprintf(machine->name, sizeof machine->name, lanes == 16 ? "pcie%u" : "pcie%u x%u", generation,
             lanes);
}

static bool read_format(const char *key, const char *value, struct umt_error *err)
{
    uint64_t format;
    if (strcmp(key, FORMAT_WORD) != 0 || !umt_count_parse(value, &format, NULL) || !format)
        return umt_fail(err, "this is no machine profile; `umtune calibrate -o FILE` writes one");
    if (format > FORMAT_NEWEST)
        return umt_fail(err, "format %s is newer than this umtune; upgrade it, or calibrate again",
                        value);
    return true;
}

static bool parse_value(const char *key, const char *value, double *number)
{
    uint64_t bytes;
    if (umt_number_parse(value, number, NULL))
        return true;
    if (!strstr(key, "_bytes") || !umt_size_parse(value, &bytes, NULL))
        return false;
    *number = (double)bytes;
    return true;
}

static bool read_setting(struct umt_machine *machine, const char *key, const char *value,
                         struct umt_error *err)
{
    if (strcmp(key, "name") == 0) {
        snprintf(machine->name, sizeof machine->name, "%s", value);
        return true;
    }
    for (size_t i = 0; i < UMT_COUNT(fields); i++) {
        if (strcmp(key, fields[i].key) != 0)
            continue;
        double *number = value_of(machine, &fields[i]);
        return (parse_value(key, value, number) && *number >= 1e-3 && *number <= 1e18) ||
               umt_fail(err, "%s must be a number from 0.001 to 1e18, not \"%s\"", key, value);
    }
    return umt_fail(err, "unknown setting \"%s\"; docs/model.md lists them", key);
}

struct profile {
    struct umt_machine *machine;
    bool has_format;
};

/* line = KEY VALUE, where the value may hold blanks */
static bool read_line(const struct umt_line *line, void *context, struct umt_error *err)
{
    struct profile *profile = context;
    const char *key = line->words.items[0].text;
    struct umt_text value = {0};
    umt_text_append(&value, "", 0);
    for (size_t i = 1; i < line->words.count; i++)
        umt_text_printf(&value, i > 1 ? " %s" : "%s", line->words.items[i].text);
    bool ok = profile->has_format ? read_setting(profile->machine, key, value.chars, err)
                                  : read_format(key, value.chars, err);
    profile->has_format = true;
    umt_text_free(&value);
    return ok;
}

/* What the file leaves out is as in pcie4. */
static bool read_profile(struct umt_machine *machine, const char *path, struct umt_error *err)
{
    struct umt_text text = {0};
    struct profile profile = {.machine = machine};
    built_in(machine, 4, 16);
    snprintf(machine->name, sizeof machine->name, "%s", path);
    bool ok = umt_file_read(path, UMT_MIB, &text, err) &&
              umt_lines_each(text.chars, text.length, path, read_line, &profile, err);
    umt_text_free(&text);
    return ok &&
           (profile.has_format || umt_fail(err, "%s is empty; `umtune calibrate` writes it", path));
}

static bool load_recorded(struct umt_machine *machine, const struct umt_trace *trace,
                          struct umt_error *err)
{
    const struct umt_run *run = &trace->run;
    bool known = run->pcie_generation - 1 < 7 && run->pcie_lanes - 1 < 32;
    built_in(machine, known ? run->pcie_generation : 4, known ? run->pcie_lanes : 16);
    char *path = trace->gpu[0] ? umt_machine_saved_path(trace->gpu) : NULL;
    bool ok = !path || access(path, F_OK) != 0 || read_profile(machine, path, err);
    free(path);
    return ok;
}

bool umt_machine_load(struct umt_machine *machine, const char *profile,
                      const struct umt_trace *trace, struct umt_error *err)
{
    if (!profile) {
        if (!load_recorded(machine, trace, err))
            return false;
    } else if (strlen(profile) == 5 && strncmp(profile, "pcie", 4) == 0 &&
               strchr("345", profile[4])) {
        built_in(machine, profile[4] - '0', 16);
    } else if (access(profile, F_OK) == 0) {
        return read_profile(machine, profile, err);
    } else {
        return umt_fail(err,
                        "there is no machine profile %s; give pcie3, pcie4, pcie5 or a file "
                        "from `umtune calibrate`",
                        profile);
    }
    if (trace && trace->run.driver_release)
        machine->driver_release = trace->run.driver_release;
    return true;
}

void umt_machine_print(const struct umt_machine *machine, FILE *out)
{
    struct umt_machine copy = *machine;
    fprintf(out, FORMAT_WORD " %d\n%-17s %s\n", FORMAT_NEWEST, "name", machine->name);
    for (size_t i = 0; i < UMT_COUNT(fields); i++)
        fprintf(out, "%-17s %-10.4g # %s\n", fields[i].key, *value_of(&copy, &fields[i]),
                fields[i].meaning);
}

void umt_machine_json(const struct umt_machine *machine, struct umt_json *json)
{
    struct umt_machine copy = *machine;
    umt_json_string(json, "name", machine->name);
    for (size_t i = 0; i < UMT_COUNT(fields); i++)
        umt_json_number(json, fields[i].key, *value_of(&copy, &fields[i]));
}

char *umt_machine_saved_path(const char *gpu)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache;
    if (!has_cache && !(home && *home))
        return NULL;
    char *name = umt_strdup(gpu);
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '-';
    char *path = has_cache ? umt_format("%s/umtune/%s.machine", cache, name)
                           : umt_format("%s/.cache/umtune/%s.machine", home, name);
    free(name);
    return path;
}

#include "recording/demangle.h"
#include "recording/print.h"
#include "support/numbers.h"

#define MOST_PER_OBJECT 10 /* of its kernels, and of its source lines */

static void put_stats(const struct umt_summary *summary, const struct umt_stats *stats,
                      struct umt_json *json)
{
    for (enum umt_stat stat = 0; stat < umt_stats_known(&summary->run); stat++)
        umt_json_count(json, umt_stat_name(stat), stats->of[stat]);
}

static void put_usage(const struct umt_summary *summary, const struct umt_usage *usage,
                      struct umt_json *json)
{
    umt_json_string(json, "name", usage->name);
    umt_json_count(json, "bytes", usage->bytes.peak);
    umt_json_count(json, "touched_bytes", usage->touched.peak);
    put_stats(summary, &usage->stats, json);
}

static void put_demangled(struct umt_json *json, const char *key, const char *name,
                          bool with_parameters)
{
    char *plain = umt_demangle(name, with_parameters);
    umt_json_string(json, key, plain);
    free(plain);
}

static void put_users(const struct umt_summary *summary, const struct umt_object_total *object,
                      struct umt_json *json)
{
    umt_json_array(json, "kernels");
    for (size_t i = 0; i < UMT_MIN(object->use_count, MOST_PER_OBJECT); i++) {
        const struct umt_use_total *use = &object->uses[i];
        umt_json_object(json, NULL);
        put_demangled(json, "name", summary->kernels.items[use->kernel].name, false);
        umt_json_count(json, "accesses", use->accesses);
        if (summary->run.faults)
            umt_json_count(json, "faults", use->faults);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_array(json, "lines");
    for (size_t i = 0; i < UMT_MIN(object->line_count, MOST_PER_OBJECT); i++) {
        umt_json_object(json, NULL);
        umt_json_string(json, "file", object->lines[i].file);
        umt_json_count(json, "line", object->lines[i].line);
        umt_json_count(json, "accesses", object->lines[i].accesses);
        umt_json_end(json);
    }
    umt_json_end(json);
}

static void put_object(const struct umt_summary *summary, const struct umt_object_total *object,
                       struct umt_json *json)
{
    umt_json_object(json, NULL);
    put_usage(summary, &object->usage, json);
    umt_json_string(json, "group", summary->groups.items[object->group].name);
    umt_json_string(json, "site", object->site);
    umt_json_string(json, "stack", object->stack);
    umt_json_string(json, "kind", umt_memory_kind_name(object->kind));
    umt_json_count(json, "allocations", object->allocations);
    umt_json_count(json, "allocated_bytes", object->allocated_bytes);
    umt_json_bool(json, "guessed", object->guessed);
    umt_json_bool(json, "pool", object->is_pool);
    umt_json_bool(json, "exported", object->exported);
    put_users(summary, object, json);
    umt_json_end(json);
}

static void put_kernel(const struct umt_summary *summary, const struct umt_kernel_total *kernel,
                       struct umt_json *json)
{
    umt_json_object(json, NULL);
    put_demangled(json, "name", kernel->name, false);
    put_demangled(json, "signature", kernel->name, true);
    umt_json_string(json, "symbol", kernel->name);
    umt_json_count(json, "launches", kernel->launches);
    umt_json_count(json, "traced_launches", kernel->traced_launches);
    umt_json_string(json, "untraced", *kernel->untraced ? kernel->untraced : NULL);
    umt_json_number(json, "seconds", kernel->seconds);
    umt_json_count(json, "working_set_bytes", kernel->working_set_bytes);
    put_stats(summary, &kernel->stats, json);
    umt_json_end(json);
}

static void put_process(const struct umt_process *process, struct umt_json *json)
{
    umt_json_object(json, NULL);
    umt_json_string(json, "path", process->path);
    umt_json_bool(json, "complete", !process->damage);
    umt_json_string(json, "command", process->run.command);
    umt_json_count(json, "rank", process->run.rank);
    umt_json_count(json, "pid", process->run.process);
    umt_json_count(json, "peak_bytes", process->totals.peak_bytes);
    umt_json_count(json, "launches", process->totals.launches);
    umt_json_number(json, "seconds", process->totals.seconds);
    umt_json_end(json);
}

static void put_names(struct umt_json *json, const char *key, const struct umt_names *names)
{
    umt_json_array(json, key);
    for (size_t i = 0; i < names->count; i++)
        umt_json_string(json, NULL, names->names[i]);
    umt_json_end(json);
}

static void put_run(const struct umt_run *run, struct umt_json *json)
{
    static const char *const probe_names[] = {"off", "pages", "exact"};
    umt_json_string(json, "source", "measured");
    umt_json_bool(json, "imported", umt_run_imported(run) || *run->profiler);
    umt_json_string(json, "profiler", *run->profiler ? run->profiler : NULL);
    umt_json_string(json, "command", run->command);
    umt_json_string(json, "gpu", run->gpu);
    umt_json_string(json, "backend", run->backend);
    umt_json_count(json, "budget_bytes", run->budget_bytes);
    umt_json_string(json, "probes", probe_names[run->probes]);
    umt_json_count(json, "sample_rate", run->sample_rate);
    umt_json_bool(json, "faults_recorded", run->faults);
}

static void put_totals(const struct umt_summary *summary, struct umt_json *json)
{
    const struct umt_totals *totals = &summary->totals;
    umt_json_bool(json, "complete", summary->complete);
    umt_json_bool(json, "stopped", summary->end.stopped);
    umt_json_count(json, "peak_bytes", totals->peak_bytes);
    umt_json_count(json, "immovable_bytes", totals->immovable_bytes);
    umt_json_count(json, "device_peak_bytes", summary->end.device_peak_bytes);
    umt_json_count(json, "tracker_bytes", summary->end.tracker_bytes);
    umt_json_count(json, "launches", totals->launches);
    umt_json_count(json, "copies", totals->copies);
    umt_json_count(json, "hints", totals->hints);
    umt_json_count(json, "managed_requests", totals->managed_requests);
    umt_json_number(json, "kernel_seconds", totals->kernel_seconds);
    umt_json_number(json, "copy_seconds", totals->copy_seconds);
    umt_json_number(json, "elapsed_seconds", totals->elapsed_seconds);
    umt_json_number(json, "held_seconds", (double)summary->end.held_ns * 1e-9);
    umt_json_count(json, "moved_in_bytes", summary->end.h2d_bytes);
    umt_json_count(json, "moved_out_bytes", summary->end.d2h_bytes);
    umt_json_number(json, "traced_share", summary->traced_share);
    if (summary->run.faults) {
        for (enum umt_stat stat = UMT_STAT_FAULTS; stat < UMT_STATS; stat++)
            umt_json_count(json, umt_stat_name(stat), totals->stats.of[stat]);
        umt_json_count(json, "kernel_records", totals->kernel_records);
        umt_json_count(json, "dropped_records", totals->dropped_records);
        umt_json_count(json, "unowned_records", totals->unowned_records);
        umt_json_count(json, "untimed_records", totals->untimed_records);
    }
    umt_json_object(json, "totals");
    put_stats(summary, &totals->stats, json);
    umt_json_end(json);
}

void umt_summary_json(const struct umt_summary *summary, struct umt_json *json)
{
    put_run(&summary->run, json);
    put_totals(summary, json);
    umt_json_array(json, "processes");
    umt_vec_each (process, &summary->processes)
        put_process(process, json);
    umt_json_end(json);
    umt_json_array(json, "objects");
    umt_vec_each (object, &summary->objects)
        put_object(summary, object, json);
    umt_json_end(json);
    umt_json_array(json, "groups");
    umt_vec_each (group, &summary->groups) {
        umt_json_object(json, NULL);
        put_usage(summary, group, json);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_array(json, "kernels");
    umt_vec_each (kernel, &summary->kernels)
        put_kernel(summary, kernel, json);
    umt_json_end(json);
    put_names(json, "phases", &summary->phases);

    struct umt_names warnings = {0};
    umt_summary_warnings(summary, &warnings);
    put_names(json, "warnings", &warnings);
    umt_names_free(&warnings);
}

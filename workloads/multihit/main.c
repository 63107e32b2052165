/* umtune-multihit: the combinations of mutated genes that tumours have and normal samples lack. */
#include "support/numbers.h"
#include "workloads/multihit/checkpoint.h"
#include "workloads/multihit/report.h"
#include "workloads/multihit/request.h"
#include "workloads/multihit/saved_cover.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

static FILE *table_file, *samples_file; /* NULL if not given */

static struct mh_cohort load_cohort(const struct mh_request *request,
                                    const struct umt_names *wanted)
{
    struct mh_cohort cohort = {0};
    struct umt_error err;
    if (request->work.generate) {
        if (!mh_cohort_generate(request->work.generate, &cohort, &err))
            umt_wrong_call("%s", err.message);
    } else if (!mh_cohort_read(request->tumor_path, request->normal_path, request->reading, wanted,
                               &cohort, &err)) {
        umt_die("%s", err.message);
    }
    return cohort;
}

/* Ranks that cut the work differently would miss combinations without a sign. */
static void check_ranks_agree(const struct mh_request *request, const struct mh_cohort *cohort)
{
    const struct mh_method *method = &request->method;
    const uint64_t own[] = {mh_cohort_checksum(cohort),
                            request->work.device,
                            request->most_steps,
                            method->hits,
                            method->parts,
                            method->scheme,
                            method->scheduler};
    uint64_t first[UMT_COUNT(own)];
    memcpy(first, own, sizeof own);
    mh_ranks_copy_from_first(first, sizeof first);
    if (memcmp(first, own, sizeof own) != 0)
        umt_die("the ranks have different data or options; give each the same files and arguments");
}

static struct mh_engine *start_engine(const struct mh_request *request, struct mh_ranks ranks)
{
#if UMTUNE_CUDA
    if (request->work.device == UMT_DEVICE_GPU) {
        umt_gpu_use((int)ranks.own_on_node % umt_gpu_count());
        return mh_engine_gpu(request->reduction);
    }
#endif
    (void)request, (void)ranks;
    return mh_engine_cpu();
}

/* Only the first rank reads the checkpoint, so the nodes need share no folder. */
static void resume(const struct mh_request *request, struct mh_ranks ranks, struct mh_cover *cover)
{
    struct umt_error err;
    const char *path = request->checkpoint_path;
    if (path && !mh_checkpoint_load(path, request->most_steps, cover, &err))
        umt_die("%s", err.message);
    /* A file that cannot be written should fail now, not after the first long step. */
    if (path && cover->steps.count < request->most_steps && !mh_checkpoint_save(path, cover, &err))
        umt_die("%s", err.message);
    size_t count = cover->steps.count;
    mh_ranks_copy_from_first(&count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        struct mh_step step = ranks.own == 0 ? cover->steps.items[i] : (struct mh_step){0};
        mh_ranks_copy_from_first(&step, sizeof step);
        if (ranks.own != 0)
            mh_cover_take(cover, step.genes, step.ties);
    }
}

static void finish_cover(const struct mh_request *request, struct mh_cover *cover,
                         struct mh_search *search)
{
    struct umt_error err;
    struct umt_progress bar = umt_progress_start("covering tumours");
    search->bar = search->ranks.own == 0 ? &bar : NULL;
    while (cover->steps.count < request->most_steps && mh_cover_extend(cover, search))
        if (request->checkpoint_path && !mh_checkpoint_save(request->checkpoint_path, cover, &err))
            umt_die("%s", err.message);
    search->bar = NULL;
    umt_progress_finish(&bar);
    mh_ranks_sum(search->part_seconds, search->method.parts);
}

static void write_report(const struct mh_request *request, const struct mh_report *report)
{
    if (table_file)
        mh_report_table(report->cover, table_file);
    if (samples_file)
        mh_report_samples(report->cover, samples_file);
    umt_workload_commit();
    (request->work.json ? mh_report_json : mh_report_summary)(report, stdout);
}

static void apply_cover(const struct mh_request *request)
{
    struct mh_saved_cover saved = {0};
    struct umt_error err;
    if (!mh_saved_cover_read(request->cover_path, &saved, &err))
        umt_die("%s", err.message);
    if (request->method.hits && request->method.hits != saved.hits)
        umt_wrong_call("%s has combinations of %u genes; leave out --hits", request->cover_path,
                       saved.hits);
    struct mh_cohort cohort = load_cohort(request, &saved.genes);
    double started = umt_monotonic_seconds();
    struct mh_cover cover = mh_saved_cover_apply(&saved, &cohort);
    struct mh_accuracy accuracy =
        mh_classify(&cover, &(struct mh_test_set){cohort.tumors, cohort.normals});
    write_report(request, &(struct mh_report){&cover, NULL, &accuracy,
                                              .seconds = umt_monotonic_seconds() - started});
    mh_cover_free(&cover);
    mh_cohort_free(&cohort);
    mh_saved_cover_free(&saved);
}

static void solve(const struct mh_request *request, struct mh_ranks ranks,
                  const struct mh_cohort *cohort, const struct mh_test_set *test)
{
    struct umt_error err;
    struct mh_search search;
    if (!mh_search_init(&search, request->method, ranks, start_engine(request, ranks),
                        &cohort->normals, &err))
        umt_die("%s", err.message);
    struct mh_cover cover = mh_cover_start(cohort, &request->method);
    resume(request, ranks, &cover);

    struct mh_report report = {&cover, &search, .resumed_steps = cover.steps.count};
    double started = umt_monotonic_seconds();
    finish_cover(request, &cover, &search);
    report.seconds = umt_monotonic_seconds() - started;

    struct mh_accuracy accuracy = mh_classify(&cover, test);
    report.accuracy = request->classify ? &accuracy : NULL;
    if (ranks.own == 0)
        write_report(request, &report);
    mh_cover_free(&cover);
    mh_search_free(&search);
}

static void find_cover(const struct mh_request *request, struct mh_ranks ranks)
{
    struct mh_cohort cohort = load_cohort(request, NULL);
    if (ranks.own != 0)
        umt_notes_forget();
    struct mh_test_set test = {0};
    if (request->classify)
        test = mh_test_set_split(&cohort, request->seed);
    check_ranks_agree(request, &cohort);
    solve(request, ranks, &cohort, &test);
    mh_test_set_free(&test);
    mh_cohort_free(&cohort);
}

int main(int argc, char **argv)
{
    struct mh_request request = mh_request_parse(argc, argv);
    struct mh_ranks ranks = mh_ranks_join();
    request.method.parts = UMT_MAX(request.method.parts, ranks.count);
    if (ranks.own != 0)
        request.work.output = request.checkpoint_path = request.samples_path = NULL;
    if (request.cover_path)
        request.work.device = UMT_DEVICE_CPU;
    table_file = umt_workload_start(&request.work);
    samples_file = umt_workload_open(request.samples_path);

    if (!request.cover_path)
        find_cover(&request, ranks);
    else if (ranks.own == 0)
        apply_cover(&request);
    mh_ranks_leave();
    return umt_workload_finish();
}

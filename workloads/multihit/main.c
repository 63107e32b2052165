/* umtune-multihit: the combinations of mutated genes that tumours have and normal samples lack. */
#include "support/file.h"
#include "support/numbers.h"
#include "workloads/common/workload.h"
#include "workloads/multihit/checkpoint.h"
#include "workloads/multihit/mutations.h"
#include "workloads/multihit/report.h"
#include "workloads/multihit/saved_cover.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

#define MOST_PARTS 1000000

struct request {
    struct umt_workload work;
    struct mh_method method;
    const char *tumor_path, *normal_path, *checkpoint_path, *samples_path, *cover_path;
    struct mh_read_opts reading;
    const char *normal_columns;
    int normal_header, reduction;
    uint64_t most_steps, seed;
    bool classify;
};

static struct umt_output samples_file;

/* -o is checked against all of these already. */
static void check_paths(const struct request *request)
{
    const char *inputs[] = {request->tumor_path, request->normal_path, request->cover_path};
    struct umt_error err;
    bool ok = umt_outputs_differ(request->samples_path, request->work.output, &err) &&
              umt_outputs_differ(request->samples_path, request->checkpoint_path, &err) &&
              umt_outputs_differ(request->checkpoint_path, request->work.output, &err);
    for (size_t i = 0; ok && i < UMT_COUNT(inputs); i++)
        ok = umt_output_spares(request->samples_path, inputs[i], &err);
    if (!ok)
        umt_wrong_call("%s", err.message);
}

static void check_request(const struct request *request)
{
    check_paths(request);
    if (request->cover_path && (request->classify || request->checkpoint_path ||
                                request->work.generate || request->most_steps != UINT64_MAX))
        umt_wrong_call("--apply searches nothing, so it takes no --classify, --checkpoint, "
                       "--max-steps or --generate");
    if (request->method.hits == 0 && !request->cover_path)
        umt_wrong_call("give --hits H, from 2 to %d", MH_MOST_HITS);
    if (request->work.generate && (request->tumor_path || request->normal_path))
        umt_wrong_call("give files or --generate, not both");
    if (!request->work.generate && !request->tumor_path)
        umt_wrong_call("give --tumor FILE, or --generate SPEC");
}

static struct request parse_request(int argc, char **argv)
{
    struct request request = {.most_steps = UINT64_MAX, .seed = 1};
    uint64_t hits = 0, parts = 1, rows = MH_MOST_HITS - 1;
    int scheme = MH_PRUNED, scheduler = MH_EQUI_AREA;
    bool no_splice = false;
    const struct umt_option options[] = {
        {"tumor", "FILE", "a MAF file, a gene-sample list, or a combined matrix",
         .text = &request.tumor_path},
        {"normal", "FILE", "a MAF file or a gene-sample list", .text = &request.normal_path},
        {"columns", "GENE,SAMPLE[,CLASS]",
         "of --tumor, by name or by number from 1; CLASS may hold 0 and 1",
         .text = &request.reading.columns},
        {"classes", "WORD,...", "the classes that count (those that change the protein)",
         .text = &request.reading.classes},
        UMT_TEXT_SETTINGS(request.reading.text),
        {"normal-columns", "GENE,SAMPLE[,CLASS]", "--columns, for --normal",
         .text = &request.normal_columns},
        {"normal-header", "auto|yes|no", "--header, for --normal (auto)",
         .choice = &request.normal_header},
        {"hits", "H", "genes in a combination, 2 to 5", .count = &hits, .least = 2,
         .most = MH_MOST_HITS},
        {"max-steps", "N", "stop after N combinations", .count = &request.most_steps},
        {"checkpoint", "FILE", "save each step there, and go on from what it holds",
         .text = &request.checkpoint_path},
        {"samples", "FILE", "write the tumours that each combination covers",
         .text = &request.samples_path},
        {"apply", "FILE", "test the cover that an earlier -o wrote, on these samples",
         .text = &request.cover_path},
        {"classify", NULL, "cover 75% of the samples, and test on the rest",
         .flag = &request.classify},
        {"seed", "N", "of that split (1)", .count = &request.seed},
        {"scheme", "pruned|3x1|2x2", "the search (pruned); the others score every combination",
         .choice = &scheme},
        {"schedule", "equi-area|equi-distance", "how 3x1 and 2x2 are cut into parts (equi-area)",
         .choice = &scheduler},
        {"prefetch-rows", "N", "gene rows that a 3x1 or 2x2 thread reads only once (all)",
         .count = &rows, .most = MH_MOST_HITS - 1},
        {"no-splice", NULL, "zero covered tumours, and keep the rows long", .flag = &no_splice},
        {"reduction", "block|thread", "a GPU stores one result for each (block)",
         .choice = &request.reduction},
        {"parts", "N", "cut the search into at least N timed parts (one a rank)", .count = &parts,
         .least = 1, .most = MOST_PARTS},
        {0},
    };
    const struct umt_command command = {
        .name = "umtune-multihit",
        .usage = "--tumor FILE [--normal FILE] (--hits H | --apply FILE) [OPTION]...",
        .about =
            "Covers tumours with combinations of H mutated genes that normal samples lack, by\n"
            "greedy weighted set cover. Under mpirun, each rank takes one GPU. Every scheme,\n"
            "device and number of ranks gives the same answer.",
        .epilogue = "SPEC, with its defaults:\n"
                    "  genes=1000,tumors=200,normals=200,rate=0.02,planted=8,hits=3,seed=1\n\n"
                    "Example:\n"
                    "  umtune-multihit --tumor acc.maf.gz --normal normals.txt --hits 4 -o acc.tsv",
        .options = options,
    };
    request.work = umt_workload_parse(&command, argc, argv);
    request.method = (struct mh_method){.hits = hits,
                                        .parts = parts,
                                        .scheme = scheme,
                                        .scheduler = scheduler,
                                        .prefetched_rows = rows,
                                        .splice = !no_splice};
    check_request(&request);
    return request;
}

static struct mh_cohort load_cohort(const struct request *request, const struct umt_names *wanted)
{
    struct mh_cohort cohort = {0};
    struct mh_read_opts opts[] = {request->reading, request->reading};
    opts[1].columns = request->normal_columns;
    opts[1].text.header = request->normal_header;
    opts[1].prefix = "normal-";
    opts[0].prefix = "";
    struct umt_error err;
    if (request->work.generate) {
        if (!mh_cohort_generate(request->work.generate, &cohort, &err))
            umt_wrong_call("%s", err.message);
    } else if (!mh_cohort_read(request->tumor_path, request->normal_path, opts, wanted, &cohort,
                               &err)) {
        umt_die("%s", err.message);
    }
    return cohort;
}

/* Ranks that cut the work differently would miss combinations without a sign. */
static void check_ranks_agree(const struct request *request, const struct mh_cohort *cohort)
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

static struct mh_engine *start_engine(const struct request *request, struct mh_ranks ranks)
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
static void resume(const struct request *request, struct mh_ranks ranks, struct mh_cover *cover)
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

static void finish_cover(const struct request *request, struct mh_cover *cover,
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

static void write_report(const struct request *request, const struct mh_report *report, FILE *table)
{
    struct umt_error err;
    if (table)
        mh_report_table(report->cover, table);
    if (samples_file.stream) {
        mh_report_samples(report->cover, samples_file.stream);
        if (!umt_output_commit(&samples_file, &err))
            umt_die("%s", err.message);
    }
    (request->work.json ? mh_report_json : mh_report_summary)(report, stdout);
}

static void apply_cover(const struct request *request, FILE *table)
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
    write_report(
        request,
        &(struct mh_report){&cover, NULL, &accuracy, .seconds = umt_monotonic_seconds() - started},
        table);
    mh_cover_free(&cover);
    mh_cohort_free(&cohort);
    mh_saved_cover_free(&saved);
}

static void solve(const struct request *request, struct mh_ranks ranks,
                  const struct mh_cohort *cohort, const struct mh_test_set *test, FILE *table)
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
        write_report(request, &report, table);
    mh_cover_free(&cover);
    mh_search_free(&search);
}

static void find_cover(const struct request *request, struct mh_ranks ranks, FILE *table)
{
    struct mh_cohort cohort = load_cohort(request, NULL);
    if (ranks.own != 0)
        umt_notes_forget();
    struct mh_test_set test = {0};
    if (request->classify)
        test = mh_test_set_split(&cohort, request->seed);
    check_ranks_agree(request, &cohort);
    solve(request, ranks, &cohort, &test, table);
    mh_test_set_free(&test);
    mh_cohort_free(&cohort);
}

static void discard_samples(void)
{
    umt_output_discard(&samples_file);
}

int main(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    struct mh_ranks ranks = mh_ranks_join();
    request.method.parts = UMT_MAX(request.method.parts, ranks.count);
    if (ranks.own != 0)
        request.work.output = request.checkpoint_path = request.samples_path = NULL;
    if (request.cover_path)
        request.work.device = UMT_DEVICE_CPU;
    struct umt_error err;
    atexit(discard_samples);
    if (request.samples_path && !umt_output_open(&samples_file, request.samples_path, &err))
        umt_die("%s", err.message);
    FILE *table = umt_workload_start(&request.work);

    if (!request.cover_path)
        find_cover(&request, ranks, table);
    else if (ranks.own == 0)
        apply_cover(&request, table);
    mh_ranks_leave();
    return umt_workload_finish();
}

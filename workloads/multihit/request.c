#include "workloads/multihit/request.h"

#define MOST_PARTS 1000000

static void check_request(const struct mh_request *request)
{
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

struct mh_request mh_request_parse(int argc, char **argv)
{
    struct mh_request request = {.most_steps = UINT64_MAX, .seed = 1};
    struct mh_read_opts *tumors = &request.reading[0], *normals = &request.reading[1];
    uint64_t hits = 0, parts = 1, rows = MH_MOST_HITS - 1;
    int scheme = MH_PRUNED, scheduler = MH_EQUI_AREA;
    bool no_splice = false;
    const struct umt_option options[] = {
        {"tumor", "FILE", "a MAF file, a gene-sample list, or a combined matrix",
         .text = &request.tumor_path},
        {"normal", "FILE", "a MAF file or a gene-sample list", .text = &request.normal_path},
        {"columns", "GENE,SAMPLE[,CLASS]",
         "of --tumor, by name or by number from 1; CLASS may hold 0 and 1",
         .text = &tumors->columns},
        {"classes", "WORD,...", "the classes that count (those that change the protein)",
         .text = &tumors->classes},
        UMT_TEXT_SETTINGS(tumors->text),
        {"normal-columns", "GENE,SAMPLE[,CLASS]", "--columns, for --normal",
         .text = &normals->columns},
        {"normal-header", "auto|yes|no", "--header, for --normal (auto)",
         .choice = &normals->text.header},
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
        .outputs = {&request.samples_path, &request.checkpoint_path},
    };
    request.work = umt_workload_parse(&command, argc, argv);
    request.method = (struct mh_method){.hits = hits,
                                        .parts = parts,
                                        .scheme = scheme,
                                        .scheduler = scheduler,
                                        .prefetched_rows = rows,
                                        .splice = !no_splice};
    tumors->prefix = "";
    normals->prefix = "normal-";
    normals->classes = tumors->classes;
    normals->text.encoding = tumors->text.encoding;
    normals->text.comments = tumors->text.comments;
    check_request(&request);
    return request;
}

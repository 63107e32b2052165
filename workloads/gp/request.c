#include "workloads/gp/request.h"

#include <string.h>

#include "support/memory.h"

#define DEFAULT_STARTS 6

/* The words last as long as the process. */
static int split_list(const char *option, const char *list, const char **words)
{
    static UMT_VEC(char *) copies;
    char *rest = umt_strdup(list);
    umt_vec_push(&copies, rest);
    int count = 0;
    while (rest) {
        if (count == GP_MOST_DIMENSIONS)
            umt_wrong_call("%s takes at most %d items", option, GP_MOST_DIMENSIONS);
        const char *word = strsep(&rest, ",");
        words[count] = word + strspn(word, " ");
        if (!*words[count++])
            umt_wrong_call("%s has an empty item in '%s'", option, list);
    }
    return count;
}

static void take_columns(struct gp_request *request, const char *x, const char *y)
{
    if (request->work.input && (!x || !y))
        umt_wrong_call("give --x COL and --y COL, each a name from the header or a number from 1");
    request->dimensions = split_list("--x", x ? x : "1", request->columns);
    request->columns[request->dimensions] = y;
    if (request->work.generate && request->dimensions > 1)
        umt_wrong_call("--generate makes one column of x, but --x names %d", request->dimensions);
}

static void take_length_scales(struct gp_request *request, const char *list)
{
    const char *words[GP_MOST_DIMENSIONS];
    int count = list ? split_list("--rho", list, words) : 0;
    if (count > 1 && count != request->dimensions)
        umt_wrong_call("--rho has %d values, and --x %d; give one for each column, or one for all",
                       count, request->dimensions);
    for (int dimension = 0; dimension < request->dimensions; dimension++) {
        const struct umt_option rho = {"rho", .number = &request->parameters.at[GP_RHO + dimension],
                                       .least = GP_LEAST_PARAMETER, .most = GP_MOST_PARAMETER};
        struct umt_error err;
        *rho.number = NAN;
        if (count && !umt_option_assign(&rho, words[dimension % count], &err))
            umt_wrong_call("--rho: %s", err.message);
    }
    if (!request->starts)
        request->starts = list ? 1 : DEFAULT_STARTS;
}

static void check_request(const struct gp_request *request, const char *prior)
{
    if (request->predict_path && !request->work.output)
        umt_wrong_call("--predict needs -o FILE, to write the predictions to");
    if ((request->fit || request->sampling.draws) && request->parameters.at[GP_SIGMA] == 0)
        umt_wrong_call("--fit and --sample cannot start from a sigma of 0; give a small one");
    if ((prior || request->draws_path) && !request->sampling.draws)
        umt_wrong_call("--prior and --draws need --sample N");
}

struct gp_request gp_request_parse(int argc, char **argv)
{
    struct gp_request request = {
        .parameters = {{NAN, NAN}},
        .block = 512,
        .repeats = 1,
        .sampling = {.warmup = 300, .chains = 4, .seed = 1, .acceptance = 0.8}};
    struct gp_sampling *sampling = &request.sampling;
    const char *x = NULL, *y = NULL, *rho = NULL, *prior = NULL;
    const struct umt_option options[] = {
        {"x", "COL,...", "columns' names, or their numbers from 1; dates count as years",
         .text = &x},
        {"y", "COL", "the same; rows that lack x or y are left out", .text = &y},
        {"kernel", GP_KERNELS, "squared exponential, or Matern 3/2 or 5/2 (se)",
         .choice = &request.kernel},
        {"alpha", "A", "the signal's size (the root mean square of y)",
         .number = &request.parameters.at[GP_ALPHA], .least = GP_LEAST_PARAMETER,
         .most = GP_MOST_PARAMETER},
        {"rho", "R,...", "its length scales (a tenth of the range of each x)", .text = &rho},
        {"sigma", "S", "the noise's size (a tenth of alpha)",
         .number = &request.parameters.at[GP_SIGMA], .most = GP_MOST_PARAMETER},
        {"standardize", NULL, "give y a mean of 0 and a deviation of 1",
         .flag = &request.standardize},
        {"fit", NULL, "maximise the likelihood", .flag = &request.fit},
        {"starts", "N", "from A, R and S, and N - 1 other length scales (6; 1 with --rho)",
         .count = &request.starts, .least = 1, .most = 1000},
        {"sample", "N", "draw N times a chain from the posterior, by NUTS",
         .count = &sampling->draws, .least = 4, .most = 1e5},
        {"chains", "N", "independent chains (4)", .count = &sampling->chains, .least = 1,
         .most = 100},
        {"warmup", "N", "transitions in which each chain first adapts (300)",
         .count = &sampling->warmup, .most = 1e5},
        {"acceptance", "P", "the rate that it aims for; higher means shorter steps (0.8)",
         .number = &sampling->acceptance, .least = 0.1, .most = 0.999},
        {"seed", "N", "of the sampler (1)", .count = &sampling->seed},
        {"prior", "SPEC", "half-normal A and S, and inverse gamma R", .text = &prior},
        {"draws", "FILE", "write the draws there, as CSV", .text = &request.draws_path},
        {"predict", "FILE", "-o predicts at that table's x, not at the data's",
         .text = &request.predict_path},
        UMT_TABLE_SETTINGS(request.table),
        {"block", "N", "columns in a panel of the Cholesky factor (512)", .count = &request.block,
         .least = 1, .most = GP_MOST_POINTS},
        {"repeat", "N", "evaluate N times, and report the fastest one's stages (1)",
         .count = &request.repeats, .least = 1, .most = 1e6},
        {0},
    };
    const struct umt_command command = {
        .name = "umtune-gp",
        .usage = "DATA --x COL,... --y COL [OPTION]...",
        .about =
            "Exact Gaussian process regression, in double precision. Prints the log marginal\n"
            "likelihood and its gradient, its maximum or the posterior; -o writes predictions\n"
            "with their variances.",
        .epilogue = "SPEC, with its defaults:\n"
                    "  --generate n=1024,noise=0.1,seed=1\n"
                    "  --prior alpha=2,sigma=1,rho_shape=8.91924,rho_scale=34.5805\n\n"
                    "Example:\n"
                    "  umtune-gp co2.csv --x date --y value --standardize --fit -o predictions.csv",
        .options = options,
        .outputs = {&request.draws_path},
        .operand = "DATA",
    };
    request.work = umt_workload_parse(&command, argc, argv);
    take_columns(&request, x, y);
    take_length_scales(&request, rho);
    check_request(&request, prior);
    struct umt_error err;
    if (!gp_prior_parse(prior, &request.prior, &err))
        umt_wrong_call("%s", err.message);
    return request;
}

#include "cli/tuning/emit_code.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "cli/tuning/advice_calls.h"
#include "recording/demangle.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

#define KERNELS_NAMED 3

/* CUDA keeps an error for cudaGetLastError, where the program's next check would blame a kernel. */
static const char preamble[] =
    "#include <cuda_runtime.h>\n"
    "#include <stdio.h>\n"
    "\n"
    "/* Acts on a share of an array, cut at 2 MiB. Advice 0 prefetches. An error is reported. */\n"
    "static inline cudaError_t umtune_hint(void *array, size_t bytes, double from, double to,\n"
    "                                      int advice, int device, cudaStream_t stream)\n"
    "{\n"
    "    size_t begin = (size_t)(from * (double)bytes + (1 << 20)) >> 21 << 21;\n"
    "    size_t end = (size_t)(to * (double)bytes + (1 << 20)) >> 21 << 21;\n"
    "    end = to < 1 && end < bytes ? end : bytes;\n"
    "    if (begin >= end)\n"
    "        return cudaSuccess;\n"
    "    char *at = (char *)array + begin;\n"
    "#if CUDART_VERSION >= 13000\n"
    "    struct cudaMemLocation place = {cudaMemLocationTypeDevice, device};\n"
    "    if (device == cudaCpuDeviceId)\n"
    "        place.type = cudaMemLocationTypeHost, place.id = 0;\n"
    "    cudaError_t error = !advice ? cudaMemPrefetchAsync(at, end - begin, place, 0, stream)\n"
    "#else\n"
    "    int place = device;\n"
    "    cudaError_t error = !advice ? cudaMemPrefetchAsync(at, end - begin, place, stream)\n"
    "#endif\n"
    "        : cudaMemAdvise(at, end - begin, (enum cudaMemoryAdvise)advice, place);\n"
    "    if (error != cudaSuccess)\n"
    "        fprintf(stderr, \"a hint failed: %s\\n\", cudaGetErrorString(cudaGetLastError()));\n"
    "    return error;\n"
    "}\n";

enum moment { AT_BIRTH, AT_USE };

/* What each policy asks for at each moment: the advice, and for which processor. */
static const char *const requests[UMT_POLICY_COUNT][2][2] = {
    [UMT_POLICY_HOST][AT_BIRTH] = {"cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId",
                                   "cudaMemAdviseSetAccessedBy, gpu"},
    [UMT_POLICY_DEVICE] = {{"cudaMemAdviseSetPreferredLocation, gpu"}, {"0, gpu"}},
    [UMT_POLICY_ACCESSED_BY][AT_BIRTH] = {"cudaMemAdviseSetAccessedBy, gpu"},
    [UMT_POLICY_PREFER_HOST][AT_BIRTH] = {"cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId"},
    [UMT_POLICY_READ_MOSTLY][AT_USE] = {"cudaMemAdviseSetReadMostly, gpu"},
    [UMT_POLICY_PREFETCH][AT_USE] = {"0, gpu"},
};

/* Enough digits to tell its 2 MiB blocks apart. */
static void add_share(struct umt_text *text, uint64_t offset, uint64_t bytes)
{
    int digits = 1 + (int)ceil(log10((double)bytes / UMT_BLOCK_BYTES + 1));
    umt_text_printf(text, "%.*g, ", digits, (double)offset / (double)bytes);
}

/* NULL if nothing is due. */
static char *body_of(const struct umt_advised *advised, enum moment moment)
{
    UMT_VEC(char *) calls = {0};
    umt_vec_each (span, &advised->spans)
        for (size_t i = 0; i < 2 && requests[span->policy][moment][i]; i++) {
            struct umt_text call = {0};
            umt_text_printf(&call, "umtune_hint(array, bytes, ");
            add_share(&call, span->offset, advised->bytes);
            add_share(&call, span->offset + span->bytes, advised->bytes);
            umt_text_printf(&call, "%s, %s)", requests[span->policy][moment][i],
                            moment == AT_USE ? "stream" : "0");
            umt_vec_push(&calls, call.chars);
        }
    struct umt_text body = {0};
    for (size_t i = 0; i < calls.count; i++) {
        const char *head = i + 1 == calls.count ? "return" : i ? "error =" : "cudaError_t error =";
        umt_text_printf(&body, "    %s %s%s;\n", head, i ? "error ? error : " : "", calls.items[i]);
        free(calls.items[i]);
    }
    umt_vec_free(&calls);
    return body.chars;
}

/* Names come from the program, and must not end the comment that they stand in, nor its line. */
static void print_in_comment(const char *text, FILE *out)
{
    for (const char *at = text; *at; at++) {
        bool ends = *at == '/' && (at == text || !at[1] || at[-1] == '*' || at[1] == '*');
        bool is_plain = isprint((unsigned char)*at) && *at != '\\' && *at != '?' && !ends;
        fputc(is_plain ? *at : '_', out);
    }
}

/* The name as an identifier that is not yet among those taken. */
static const char *identifier_for(const struct umt_advised *advised, struct umt_names *taken)
{
    struct umt_text name = {0};
    umt_text_printf(&name, advised->nth ? "%s_%" PRIu64 : "%s", advised->name, advised->nth);
    for (char *c = name.chars; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    for (size_t number; umt_names_find(taken, name.chars, &number);)
        umt_text_printf(&name, "x");
    size_t number = umt_names_intern(taken, name.chars);
    umt_text_free(&name);
    return taken->names[number];
}

static void print_users(const struct umt_plan *plan, const char *name, FILE *out)
{
    struct umt_names users = {0};
    umt_vec_each (use, &plan->uses) {
        char *kernel =
            umt_pattern_matches(use->pattern, name) ? umt_demangle(use->value, false) : NULL;
        if (kernel)
            umt_names_intern(&users, kernel);
        free(kernel);
    }
    for (size_t i = 0; i < UMT_MIN(users.count, KERNELS_NAMED); i++) {
        fputs(i ? ", " : " (", out);
        print_in_comment(users.names[i], out);
    }
    fputs(users.count > KERNELS_NAMED ? ", ...)" : users.count ? ")" : "", out);
    umt_names_free(&users);
}

static void print_heading(const struct umt_advised *advised, FILE *out)
{
    fputs("\n/* ", out);
    print_in_comment(advised->name, out);
    if (advised->nth)
        fprintf(out, ", allocation %" PRIu64 " alone", advised->nth);
    fprintf(out, ", %s%s", umt_size_label(advised->bytes).text, *advised->site ? " from " : "");
    print_in_comment(advised->site, out);
    if (!isnan(advised->gain_seconds))
        fprintf(out, ": %s %s", advised->gain_seconds < 0 ? "costs" : "saves",
                umt_duration_label(fabs(advised->gain_seconds)).text);
    fputs(". ", out);
}

static void print_functions(const struct umt_advice_calls *calls, const struct umt_advised *advised,
                            const char *identifier, FILE *out)
{
    char *placing = body_of(advised, AT_BIRTH), *preparing = body_of(advised, AT_USE);
    bool repeats = false;
    umt_vec_each (span, &advised->spans)
        repeats |= span->policy == UMT_POLICY_PREFETCH;
    print_heading(advised, out);
    if (placing)
        fprintf(
            out,
            "Call it after the allocation. */\n"
            "static inline cudaError_t place_%s(void *array, size_t bytes, int gpu)\n{\n%s%s}\n%s",
            identifier, strstr(placing, "gpu") ? "" : "    (void)gpu;\n", placing,
            preparing ? "/* " : "");
    if (preparing) {
        fprintf(out, "Call %s before %s launch that uses it", placing ? "this too," : "it",
                repeats ? "each" : "the first");
        print_users(&calls->plan, advised->name, out);
        fprintf(out,
                ". */\nstatic inline cudaError_t prepare_%s(void *array, size_t bytes, int gpu, "
                "cudaStream_t stream)\n{\n%s}\n",
                identifier, preparing);
    }
    free(placing);
    free(preparing);
}

static void print_code(const struct umt_advice_calls *calls, uint64_t budget_bytes, double share,
                       FILE *out)
{
    fprintf(out,
            "/* Hints for arrays from cudaMallocManaged. Predicted, in %s: %s without hints, %s "
            "with these",
            umt_size_label(budget_bytes).text, umt_duration_label(calls->seconds_without).text,
            umt_duration_label(calls->seconds).text);
    if (share < 1)
        fprintf(out, ",\n * %s with the whole plan.",
                umt_duration_label(calls->seconds_of_whole_plan).text);
    else
        fputs(".\n *", out);
    fputs(" What one saves is what the run would lose without it alone. */\n", out);
    fputs(preamble, out);
    struct umt_names identifiers = {0};
    umt_vec_each (advised, &calls->list)
        print_functions(calls, advised, identifier_for(advised, &identifiers), out);
    if (!calls->list.count)
        fputs("\n/* The plan calls for no hints. */\n", out);
    umt_names_free(&identifiers);
}

char *umt_emit_code(const struct umt_scenario *scenario, const struct umt_plan *plan,
                    const char *recording, double share, struct umt_error *err)
{
    /* Whatever the plan was made for, its calls act on Unified Memory. */
    struct umt_scenario managed = *scenario;
    managed.backend = UMT_DEFAULT_ADVICE_BACKEND;
    struct umt_advice_calls calls;
    char *text = NULL;
    if (umt_advice_calls_choose(&calls, &managed, plan, recording, share, err)) {
        struct umt_capture capture;
        print_code(&calls, scenario->budget_bytes, share, umt_capture_open(&capture));
        text = umt_capture_close(&capture);
    }
    umt_advice_calls_free(&calls);
    return text;
}

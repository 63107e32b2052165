#include "cli/tuning/emit_code.h"

#include <ctype.h>
#include <inttypes.h>

#include "plans/advice.h"
#include "recording/reader.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

#define BODY "{\n    cudaError_t error = cudaSuccess;\n%s%s    return error;\n}\n"

static const char preamble[] =
    "/* A plan of umtune's, for arrays from cudaMallocManaged. Ranges suit the recorded input. */\n"
    "#include <cuda_runtime.h>\n"
    "#include <stdint.h>\n"
    "#include <stdio.h>\n"
    "\n"
    "#if CUDART_VERSION >= 13000\n"
    "static inline struct cudaMemLocation umtune_location(int device)\n"
    "{\n"
    "    struct cudaMemLocation location = {cudaMemLocationTypeHost, 0};\n"
    "    if (device != cudaCpuDeviceId) {\n"
    "        location.type = cudaMemLocationTypeDevice;\n"
    "        location.id = device;\n"
    "    }\n"
    "    return location;\n"
    "}\n"
    "#endif\n"
    "\n"
    "/* CUDA keeps an error for cudaGetLastError, where the next check would blame a kernel. */\n"
    "static inline cudaError_t umtune_checked(cudaError_t error, const char *what)\n"
    "{\n"
    "    if (error != cudaSuccess) {\n"
    "        fprintf(stderr, \"umtune's plan: %s failed: %s\\n\", what, cudaGetErrorString(error));\n"
    "        (void)cudaGetLastError();\n"
    "    }\n"
    "    return error;\n"
    "}\n"
    "\n"
    "/* These two do nothing after an error, and pass it on. */\n"
    "static inline cudaError_t umtune_advise(cudaError_t error, void *array, size_t bytes,\n"
    "                                        size_t begin, size_t end,\n"
    "                                        enum cudaMemoryAdvise advice, int device)\n"
    "{\n"
    "    end = end < bytes ? end : bytes;\n"
    "    if (error != cudaSuccess || begin >= end)\n"
    "        return error;\n"
    "    error = cudaMemAdvise((char *)array + begin, end - begin, advice,\n"
    "#if CUDART_VERSION >= 13000\n"
    "                          umtune_location(device));\n"
    "#else\n"
    "                          device);\n"
    "#endif\n"
    "    return umtune_checked(error, \"cudaMemAdvise\");\n"
    "}\n"
    "\n"
    "static inline cudaError_t umtune_prefetch(cudaError_t error, void *array, size_t bytes,\n"
    "                                          size_t begin, size_t end, int gpu,\n"
    "                                          cudaStream_t stream)\n"
    "{\n"
    "    end = end < bytes ? end : bytes;\n"
    "    if (error != cudaSuccess || begin >= end)\n"
    "        return error;\n"
    "    error = cudaMemPrefetchAsync((char *)array + begin, end - begin,\n"
    "#if CUDART_VERSION >= 13000\n"
    "                                 umtune_location(gpu), 0, stream);\n"
    "#else\n"
    "                                 gpu, stream);\n"
    "#endif\n"
    "    return umtune_checked(error, \"cudaMemPrefetchAsync\");\n"
    "}\n";

struct object {
    char *name, *declared_group;
    uint64_t allocations;
    /* Each allocation that a rule names by number, and the largest of the rest with `nth` 0. */
    UMT_VEC(struct umt_subject) variants;
};
typedef UMT_VEC(struct object) objects;

static bool is_singled_out(const struct umt_plan *plan, const struct umt_subject *subject)
{
    umt_vec_each (rule, &plan->rules)
        if (rule->nth && umt_rule_matches(rule, subject))
            return true;
    return false;
}

static void count_allocation(const struct umt_plan *plan, struct object *object,
                             const struct umt_alloc *alloc)
{
    if (alloc->kind != UMT_MEMORY_DEVICE && alloc->kind != UMT_MEMORY_MANAGED)
        return;
    struct umt_subject subject = {object->name,
                                  umt_plan_group(plan, object->name, object->declared_group),
                                  ++object->allocations, alloc->bytes};
    if (!is_singled_out(plan, &subject))
        subject.nth = 0;
    umt_vec_each (known, &object->variants)
        if (known->nth == subject.nth) {
            known->bytes = UMT_MAX(known->bytes, subject.bytes);
            return;
        }
    umt_vec_push(&object->variants, subject);
}

static void read_objects(const struct umt_plan *plan, struct umt_reader *reader, objects *found)
{
    for (struct umt_event event; umt_reader_next(reader, &event);)
        if (event.type == UMT_EVENT_OBJECT)
            umt_vec_push(found, (struct object){.name = umt_strdup(event.object.name),
                                                .declared_group = umt_strdup(event.object.group)});
        else if (event.type == UMT_EVENT_ALLOC && event.alloc.object < found->count)
            count_allocation(plan, &found->items[event.alloc.object], &event.alloc);
}

static void write_call(void *receiver, const struct umt_advice *advice)
{
    static const char *const tails[] = {
        [UMT_ADVICE_PREFER_HOST] = "cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId",
        [UMT_ADVICE_PREFER_GPU] = "cudaMemAdviseSetPreferredLocation, gpu",
        [UMT_ADVICE_ACCESSED_BY_GPU] = "cudaMemAdviseSetAccessedBy, gpu",
        [UMT_ADVICE_READ_MOSTLY] = "cudaMemAdviseSetReadMostly, gpu",
        [UMT_ADVICE_PREFETCH] = "gpu, stream",
    };
    struct umt_text *body = receiver;
    bool is_prefetch = advice->kind == UMT_ADVICE_PREFETCH;
    uint64_t end = advice->offset + advice->bytes;
    umt_text_printf(body, "    error = umtune_%s(error, array, bytes, %" PRIu64 ", ",
                    is_prefetch ? "prefetch" : "advise", advice->offset);
    /* A larger input extends the last range, unless that would take more of the GPU. */
    if (end == advice->subject->bytes && !is_prefetch && advice->kind != UMT_ADVICE_PREFER_GPU)
        umt_text_printf(body, "SIZE_MAX");
    else
        umt_text_printf(body, "%" PRIu64, end);
    umt_text_printf(body, ", %s);\n", tails[advice->kind]);
}

/* Names come from the program, and must not end the comment that they stand in. */
static void print_in_comment(const char *text, FILE *out)
{
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) || *text == '/' ? '_' : *text, out);
}

/* The name as an identifier that is not yet among those taken. */
static const char *identifier_for(const struct umt_subject *subject, struct umt_names *taken)
{
    struct umt_text name = {0};
    umt_text_printf(&name, subject->nth ? "%s_%" PRIu64 : "%s", subject->name, subject->nth);
    for (char *c = name.chars; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    for (size_t number; umt_names_find(taken, name.chars, &number);)
        umt_text_printf(&name, "x");
    size_t number = umt_names_intern(taken, name.chars);
    umt_text_free(&name);
    return taken->names[number];
}

struct emitter {
    const struct umt_plan *plan;
    struct umt_adviser *adviser;
    struct umt_names identifiers;
    FILE *out;
};

static void print_placing(const struct umt_subject *subject, const char *identifier,
                          const char *body, FILE *out)
{
    fputs("\n/* Call it after allocating ", out);
    print_in_comment(subject->name, out);
    if (subject->nth)
        fprintf(out, ", allocation %" PRIu64, subject->nth);
    fprintf(out, " (%s when recorded). */\n", umt_size_label(subject->bytes).text);
    fprintf(out, "static inline cudaError_t place_%s(void *array, size_t bytes, int gpu)\n" BODY,
            identifier, strstr(body, "gpu") ? "" : "    (void)gpu;\n", body);
}

static void print_preparing(const struct emitter *emitter, const struct umt_subject *subject,
                            const char *identifier, const char *body, bool repeats)
{
    FILE *out = emitter->out;
    fprintf(out, "\n/* Call it before %s launch that uses ", repeats ? "each" : "the first");
    print_in_comment(subject->name, out);
    umt_vec_each (use, &emitter->plan->uses)
        if (umt_pattern_matches(use->pattern, subject->name)) {
            fputs("\n *     ", out);
            print_in_comment(use->value, out);
        }
    fprintf(out,
            " */\nstatic inline cudaError_t prepare_%s(void *array, size_t bytes, int gpu, "
            "cudaStream_t stream)\n" BODY,
            identifier, strstr(body, "stream") ? "" : "    (void)stream;\n", body);
}

static void emit_variant(struct emitter *emitter, const struct umt_subject *subject)
{
    struct umt_text at_birth = {0}, first_use = {0}, later_use = {0};
    umt_adviser_allocate(emitter->adviser, subject, 0, write_call, &at_birth);
    umt_adviser_launch(emitter->adviser, NULL, NULL, 0, write_call, &first_use);
    umt_adviser_launch(emitter->adviser, NULL, NULL, 0, write_call, &later_use);
    umt_adviser_free(emitter->adviser, 0);

    const char *identifier = identifier_for(subject, &emitter->identifiers);
    if (at_birth.chars)
        print_placing(subject, identifier, at_birth.chars, emitter->out);
    if (first_use.chars)
        print_preparing(emitter, subject, identifier, first_use.chars, later_use.length > 0);
    umt_text_free(&at_birth);
    umt_text_free(&first_use);
    umt_text_free(&later_use);
}

bool umt_emit_code(const struct umt_plan *plan, const char *recording, FILE *out,
                   struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(recording, err);
    if (!reader)
        return false;
    objects found = {0};
    read_objects(plan, reader, &found);
    umt_reader_close(reader);

    uint64_t budget_bytes = plan->budget_bytes ? plan->budget_bytes : UINT64_MAX;
    struct emitter emitter = {plan, umt_adviser_create(plan, budget_bytes), .out = out};
    fputs(preamble, out);
    umt_vec_each (object, &found) {
        umt_vec_each (variant, &object->variants)
            emit_variant(&emitter, variant);
        umt_vec_free(&object->variants);
        free(object->name);
        free(object->declared_group);
    }
    umt_vec_free(&found);
    umt_names_free(&emitter.identifiers);
    umt_adviser_destroy(emitter.adviser);
    return true;
}

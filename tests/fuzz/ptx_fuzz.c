#include "ptxrewrite/standalone.h"
#include "tests/fuzz/fuzz.h"

static void detach_first_kernel(const char *ptx, size_t length)
{
    struct umt_outline outline;
    struct umt_error err;
    bool read = umt_outline_read(&outline, ptx, length, &err);
    for (size_t i = 0; read && i < outline.declarations.count; i++) {
        const struct umt_declaration *kernel = &outline.declarations.items[i];
        if (kernel->kind != UMT_DECLARES_KERNEL)
            continue;
        char *name = umt_strndup(kernel->name.text, kernel->name.length);
        struct umt_text extracted = {0};
        struct umt_instrumented alone = {0};
        if (umt_standalone_extract(&outline, name, &extracted, &err))
            umt_standalone_instrument(extracted.chars, extracted.length, &alone, &err);
        umt_instrumented_free(&alone);
        umt_text_free(&extracted);
        free(name);
        break;
    }
    umt_outline_free(&outline);
}

/* What the instrumenter writes, it must also read, and leave as it is. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct umt_instrumented once, twice = {0};
    struct umt_error err;
    if (umt_instrument((const char *)data, size, &once, &err) && once.sites &&
        !(umt_instrument(once.ptx.chars, once.ptx.length, &twice, &err) && twice.had_probes))
        abort();
    umt_instrumented_free(&once);
    umt_instrumented_free(&twice);
    detach_first_kernel((const char *)data, size);
    return 0;
}

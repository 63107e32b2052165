#include "ptxrewrite/instrument.h"
#include "tests/fuzz/fuzz.h"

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
    return 0;
}

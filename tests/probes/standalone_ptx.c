/* standalone_ptx FILE KERNEL: prints the module that `record` loads for a kernel of a PTX file. */
#include "ptxrewrite/standalone.h"
#include "support/file.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return UMT_EXIT_USAGE;
    struct umt_text whole = {0}, extracted = {0};
    struct umt_outline outline = {0};
    struct umt_instrumented result = {0};
    struct umt_error err;
    bool ok = umt_file_read(argv[1], UMT_PTX_MAX_BYTES, &whole, &err) &&
              umt_outline_read(&outline, whole.chars, whole.length, &err) &&
              umt_standalone_extract(&outline, argv[2], &extracted, &err) &&
              umt_standalone_instrument(extracted.chars, extracted.length, &result, &err);
    fputs(ok ? result.ptx.chars : err.message, ok ? stdout : stderr);
    umt_instrumented_free(&result);
    umt_outline_free(&outline);
    umt_text_free(&extracted);
    umt_text_free(&whole);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

/* Any recording opens, and goes through `show` and every export.
 *
 * A fuzzer never hits on a checksum, so input without the header is taken as the records of one
 * frame, and wrapped. `zstd -dc F.umt` makes such a seed. */
#include <unistd.h>
#include <zstd.h>

#include "recording/export/export.h"
#include "recording/format.h"
#include "recording/print.h"
#include "tests/fuzz/fuzz.h"

static struct fuzz_file wrapped(const uint8_t *records, size_t size)
{
    static ZSTD_CCtx *compressor;
    if (!compressor) {
        compressor = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    }
    size_t room = ZSTD_compressBound(size);
    char *bytes = umt_calloc(UMT_HEADER_BYTES + room, 1);
    memcpy(bytes, UMT_MAGIC "\2", UMT_HEADER_BYTES);
    size_t length = ZSTD_compress2(compressor, bytes + UMT_HEADER_BYTES, room, records, size);
    struct fuzz_file file = fuzz_file_of(bytes, UMT_HEADER_BYTES + length);
    free(bytes);
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool whole = size >= UMT_MAGIC_BYTES && memcmp(data, UMT_MAGIC, UMT_MAGIC_BYTES) == 0;
    struct fuzz_file file = whole ? fuzz_file_of(data, size) : wrapped(data, size);
    const char *paths[] = {file.path, file.path};
    struct umt_export export = {.paths = paths,
                                .path_count = size % 5 ? 1 : 2,
                                .options.phase = size % 7 ? NULL : "solve",
                                .out = fopen("/dev/null", "w")};
    if (umt_export_timeline(&export, NULL)) {
        umt_summary_print(&export.summary, size % 3, 0, export.out);
        umt_export_csv(&export, size % 4, NULL);
        umt_export_perfetto(&export, NULL);
    } else if (!whole && !export.options.phase) {
        abort();
    }
    umt_summary_free(&export.summary);
    fclose(export.out);
    close(file.fd);
    return 0;
}

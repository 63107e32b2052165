/* Any table of objects, and after a form feed any log of addresses, is refused with a message, or
 * gives a complete recording. */
#include <unistd.h>

#include "recording/import/import.h"
#include "recording/summary_load.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *feed = memchr(data, '\f', size);
    if (!feed)
        return 0;
    size_t first = (size_t)(feed - data);
    struct fuzz_file objects = fuzz_file_of(data, first), recording = fuzz_file_of("", 0);
    struct fuzz_file log = fuzz_file_of(feed + 1, size - first - 1);
    struct umt_error err = {0};
    struct umt_writer *writer = umt_writer_open(dup(recording.fd), recording.path, &err);
    bool imported = umt_import_addresses(log.path, objects.path, NULL, writer, &err);
    if (!umt_writer_close(writer, &err) || imported == (err.message[0] != '\0'))
        abort();

    struct umt_summary summary;
    const char *path = recording.path;
    if (!umt_summary_load(&summary, &path, 1, NULL, &err) || summary.complete != imported)
        abort();
    umt_summary_free(&summary);
    close(objects.fd);
    close(log.fd);
    close(recording.fd);
    return 0;
}

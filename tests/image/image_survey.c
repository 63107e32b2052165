/* image_survey LIBRARY COMPUTE_CAPABILITY: judges every fatbin in a shared library, as JSON. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ptxrewrite/fatbin.h"
#include "ptxrewrite/image.h"
#include "support/elf.h"
#include "support/json.h"

static void survey(const char *at, const char *end, unsigned compute_capability)
{
    struct umt_json json = {.out = stdout};
    umt_json_array(&json, NULL);
    while (at < end) {
        struct umt_fatbin fatbin;
        if (!umt_fatbin_open(&fatbin, at, end - at, NULL)) {
            at++; /* padding */
            continue;
        }
        struct umt_error why;
        double started = umt_monotonic_seconds();
        bool absent =
            umt_image_managed(at, SIZE_MAX, compute_capability, &why) == UMT_MANAGED_ABSENT;
        umt_json_object(&json, NULL);
        umt_json_number(&json, "seconds", umt_monotonic_seconds() - started);
        umt_json_string(&json, "refusal", absent ? NULL : why.message);
        umt_json_end(&json);
        at = fatbin.rest + fatbin.rest_bytes;
    }
    umt_json_end(&json);
}

int main(int argc, char **argv)
{
    int file = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    if (file < 0)
        return UMT_EXIT_USAGE;
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *library = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    struct umt_elf elf;
    if (library == MAP_FAILED || !umt_elf_open(&elf, library, size))
        return UMT_EXIT_FAILURE;
    struct umt_bytes fatbins = umt_elf_section(&elf, ".nv_fatbin");
    if (!fatbins.count)
        return UMT_EXIT_FAILURE;
    survey(fatbins.start, fatbins.start + fatbins.count, strtoul(argv[2], NULL, 10));
    return UMT_EXIT_OK;
}

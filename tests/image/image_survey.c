/* image_survey LIBRARY COMPUTE_CAPABILITY: judges every fatbin in a shared library, as JSON. */
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ptxrewrite/fatbin.h"
#include "ptxrewrite/image.h"
#include "support/json.h"

static Elf_Data *fatbin_section(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            strcmp(elf_strptr(elf, names, header.sh_name), ".nv_fatbin") == 0)
            return elf_getdata(section, NULL);
    return NULL;
}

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
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    Elf_Data *data = fatbin_section(elf);
    if (data)
        survey(data->d_buf, (char *)data->d_buf + data->d_size, strtoul(argv[2], NULL, 10));
    elf_end(elf);
    close(file);
    return data ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

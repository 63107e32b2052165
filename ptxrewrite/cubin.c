#include "ptxrewrite/cubin.h"

#include <string.h>

#include "ptxrewrite/register_limit.h"

/* A cubin's section headers follow its sections, so they end the part that is read here. */
static size_t end_of_section_headers(const char *cubin, const Elf64_Ehdr *header)
{
    Elf64_Shdr first = {.sh_size = header->e_shnum};
    if (!header->e_shnum && header->e_shoff) /* the count did not fit its field */
        memcpy(&first, cubin + header->e_shoff, sizeof first);
    return header->e_shoff + first.sh_size * sizeof first;
}

static Elf *refuse(const char *reason, struct umt_error *err)
{
    umt_error_set(err, "%s", reason);
    return NULL;
}

Elf *umt_cubin_open(const void *cubin, size_t size, struct umt_error *err)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return refuse(UMT_CUBIN_DAMAGED, err);
    memcpy(&header, cubin, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != EM_CUDA)
        return refuse("the image is no 64-bit cubin", err);
    if (size == SIZE_MAX)
        size = end_of_section_headers(cubin, &header);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)cubin, size); /* writes nothing: the byte order is ours */
    return elf ? elf : refuse(UMT_CUBIN_DAMAGED, err);
}

/* NULL if it is missing or empty. */
static const Elf_Data *section_named(Elf *elf, const char *wanted)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data =
            name && strcmp(name, wanted) == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf && data->d_size)
            return data;
    }
    return NULL;
}

bool umt_cubin_ptx(const void *cubin, size_t size, struct umt_text *ptx)
{
    Elf *elf = umt_cubin_open(cubin, size, NULL);
    /* The parts of a linked cubin have a number after this name, and may not be all of it. */
    const Elf_Data *lines = section_named(elf, ".nv_debug_ptx_txt");
    if (lines) {
        struct umt_text text = {0};
        umt_text_append(&text, lines->d_buf, lines->d_size);
        for (size_t i = 0; i < text.length; i++)
            text.chars[i] = text.chars[i] ? text.chars[i] : '\n';
        const Elf_Data *options = section_named(elf, ".note.nv.tkinfo");
        unsigned limit = options ? umt_register_limit(options->d_buf, options->d_size) : 0;
        umt_append_with_register_limit(ptx, text.chars, text.length, limit);
        umt_text_free(&text);
    }
    elf_end(elf);
    return lines;
}

#include "ptxrewrite/cubin.h"

#include <string.h>

#include "support/numbers.h"

enum {
    NOTE_HEADER_BYTES = 24,   /* three words, and "NVIDIA Corp" */
    FIRST_ABI_WITH_NOTES = 8, /* before it, the architectures are in the header's flags */
};

bool umt_cubin_open(struct umt_elf *elf, const void *cubin, size_t size, struct umt_error *err)
{
    if (!umt_elf_open(elf, cubin, size))
        return umt_fail(err, UMT_CUBIN_DAMAGED);
    return elf->header.e_machine == EM_CUDA || umt_fail(err, "the image is no 64-bit cubin");
}

/* The tool's note has six words, and then its strings. The last word locates its options. */
static struct umt_bytes options_of(const struct umt_elf *elf)
{
    struct umt_bytes note = umt_elf_section(elf, ".note.nv.tkinfo");
    uint32_t words[6];
    const size_t strings = NOTE_HEADER_BYTES + sizeof words;
    if (note.count < strings)
        return (struct umt_bytes){0};
    memcpy(words, note.start + NOTE_HEADER_BYTES, sizeof words);
    size_t offset = UMT_MIN(strings + words[5], note.count);
    return (struct umt_bytes){note.start + offset, note.count - offset};
}

bool umt_cubin_ptx(const void *cubin, size_t size, struct umt_ptx_source *source)
{
    struct umt_elf elf;
    if (!umt_cubin_open(&elf, cubin, size, NULL))
        return false;
    /* The parts of a linked cubin have a number after this name, and may not be all of it. */
    struct umt_bytes lines = umt_elf_section(&elf, ".nv_debug_ptx_txt");
    if (!lines.count)
        return false;
    struct umt_text text = {0};
    umt_text_append(&text, lines.start, lines.count);
    for (size_t i = 0; i < text.length; i++)
        text.chars[i] = text.chars[i] ? text.chars[i] : '\n';
    struct umt_bytes options = options_of(&elf);
    umt_ptx_source_set(source, text.chars, text.length, options.start, options.count);
    umt_text_free(&text);
    return true;
}

unsigned umt_cubin_virtual_architecture(const void *cubin, size_t size)
{
    struct umt_elf elf;
    if (!umt_cubin_open(&elf, cubin, size, NULL))
        return 0;
    if (elf.header.e_ident[EI_ABIVERSION] < FIRST_ABI_WITH_NOTES)
        return elf.header.e_flags >> 16 & UINT8_MAX;
    struct umt_bytes note = umt_elf_section(&elf, ".note.nv.cuinfo");
    if (!note.count)
        note = umt_elf_section(&elf, ".note.nv.cuver"); /* its name in CUDA 12 */
    uint16_t version_and_architecture[2] = {0};
    if (note.count >= NOTE_HEADER_BYTES + sizeof version_and_architecture)
        memcpy(version_and_architecture, note.start + NOTE_HEADER_BYTES,
               sizeof version_and_architecture);
    return version_and_architecture[1];
}

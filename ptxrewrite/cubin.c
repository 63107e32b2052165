#include "ptxrewrite/cubin.h"

#include <string.h>

#include "ptxrewrite/register_limit.h"

bool umt_cubin_open(struct umt_elf *elf, const void *cubin, size_t size, struct umt_error *err)
{
    if (!umt_elf_open(elf, cubin, size))
        return umt_fail(err, UMT_CUBIN_DAMAGED);
    return elf->header.e_machine == EM_CUDA || umt_fail(err, "the image is no 64-bit cubin");
}

bool umt_cubin_ptx(const void *cubin, size_t size, struct umt_text *ptx)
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
    struct umt_bytes options = umt_elf_section(&elf, ".note.nv.tkinfo");
    unsigned limit = options.count ? umt_register_limit(options.start, options.count) : 0;
    umt_append_with_register_limit(ptx, text.chars, text.length, limit);
    umt_text_free(&text);
    return true;
}

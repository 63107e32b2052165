#include "ptxrewrite/image.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "ptxrewrite/cubin.h"
#include "ptxrewrite/fatbin.h"
#include "ptxrewrite/managed_variable.h"
#include "ptxrewrite/register_limit.h"

/* The toolkit's __fatBinC_Wrapper_t, restated so that this builds without one. */
struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *unlinked; /* WRAPPER_LINKED only: the fatbins before linking, up to a NULL */
};

enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_WHOLE = 1, WRAPPER_LINKED = 2 };

enum form { FORM_WRAPPER, FORM_FATBIN, FORM_CUBIN, FORM_TEXT };

/* Stops at a NUL, so it never reads past a short text of unknown size. */
static bool starts_with(const void *image, size_t size, uint32_t magic)
{
    return size >= sizeof magic && strncmp(image, (const char *)&magic, sizeof magic) == 0;
}

static enum form form_of(const void *image, size_t size)
{
    if (size == SIZE_MAX && starts_with(image, size, WRAPPER_MAGIC))
        return FORM_WRAPPER; /* bytes of known size come from a file, where pointers mean nothing */
    if (starts_with(image, size, UMT_FATBIN_MAGIC))
        return FORM_FATBIN;
    return size >= SELFMAG && strncmp(image, ELFMAG, SELFMAG) == 0 ? FORM_CUBIN : FORM_TEXT;
}

static size_t text_length(const char *text, size_t size)
{
    return size == SIZE_MAX ? strlen(text) : strnlen(text, size);
}

static bool read_wrapper(const void *image, struct wrapper *wrapper, struct umt_error *err)
{
    memcpy(wrapper, image, sizeof *wrapper);
    if (!wrapper->fatbin ||
        (wrapper->version != WRAPPER_WHOLE && wrapper->version != WRAPPER_LINKED))
        return umt_fail(err, "the runtime wraps its code in a way that umtune does not know; "
                             "upgrade umtune");
    if (wrapper->version != WRAPPER_LINKED)
        wrapper->unlinked = NULL;
    return true;
}

static bool lacks_ptx(unsigned compute_capability, struct umt_error *err)
{
    return umt_fail(err,
                    "it holds no PTX that this card can run; build it with -gencode "
                    "arch=compute_%u,code=compute_%u as well",
                    compute_capability, compute_capability);
}

static bool append_entry(const struct umt_fatbin_entry *entry, struct umt_text *ptx,
                         struct umt_error *err)
{
    char *to_free;
    const char *text = umt_fatbin_unpack(entry, &to_free, err);
    bool unpacked = text;
    if (unpacked)
        umt_append_with_register_limit(ptx, text, strnlen(text, entry->unpacked_bytes),
                                       umt_register_limit(entry->options, entry->options_bytes));
    free(to_free);
    return unpacked;
}

/* Of two for one architecture, the one made for this very card (sm_90a) has the higher flags. */
static bool is_newer(const struct umt_fatbin_entry *entry, const struct umt_fatbin_entry *than)
{
    return entry->architecture != than->architecture ? entry->architecture > than->architecture
                                                     : entry->flags > than->flags;
}

/* newest->stored stays NULL if there is none. */
static bool find_newest_ptx(const void *image, size_t size, unsigned compute_capability,
                            struct umt_fatbin_entry *newest, struct umt_error *err)
{
    struct umt_fatbin fatbin;
    if (!umt_fatbin_open(&fatbin, image, size, err))
        return false;
    struct umt_fatbin_entry entry;
    int status;
    while ((status = umt_fatbin_next(&fatbin, &entry, err)) > 0)
        if (entry.kind == UMT_FATBIN_PTX && umt_fatbin_entry_fits(&entry, compute_capability) &&
            is_newer(&entry, newest))
            *newest = entry;
    return status == 0;
}

bool umt_image_ptx(const void *image, size_t size, unsigned compute_capability,
                   struct umt_text *ptx, struct umt_error *err)
{
    struct wrapper wrapper = {.fatbin = image};
    enum form form = form_of(image, size);
    if (form == FORM_CUBIN)
        return umt_cubin_ptx(image, size, ptx) || lacks_ptx(compute_capability, err);
    if (form == FORM_TEXT) {
        umt_text_append(ptx, image, text_length(image, size));
        return true;
    }
    if (form == FORM_WRAPPER && !read_wrapper(image, &wrapper, err))
        return false;

    struct umt_fatbin_entry newest = {0};
    if (!find_newest_ptx(wrapper.fatbin, size, compute_capability, &newest, err))
        return false;
    if (newest.stored)
        return append_entry(&newest, ptx, err);
    if (wrapper.unlinked)
        return umt_fail(err, "it was linked from separately compiled parts, which leaves no PTX; "
                             "build it with `umtune nvcc`, or without -rdc=true");
    return lacks_ptx(compute_capability, err);
}

/* A search through all the code that the driver may pick, in one fatbin or a wrapper's many. */
struct search {
    unsigned compute_capability;
    enum umt_managed_verdict verdict;
    bool saw_cubin, saw_other_kind;
    struct umt_error *why;
};

static void search_entry(struct search *search, const struct umt_fatbin_entry *entry)
{
    if (entry->kind != UMT_FATBIN_CUBIN && entry->kind != UMT_FATBIN_PTX) {
        search->saw_other_kind = true;
        return;
    }
    char *to_free;
    const char *code = umt_fatbin_unpack(entry, &to_free, search->why);
    if (!code)
        search->verdict = UMT_MANAGED_UNKNOWN;
    else if (entry->kind == UMT_FATBIN_CUBIN)
        search->verdict = umt_cubin_managed(code, entry->unpacked_bytes, search->why);
    else
        search->verdict = umt_ptx_managed(code, strnlen(code, entry->unpacked_bytes), search->why);
    search->saw_cubin |= entry->kind == UMT_FATBIN_CUBIN;
    free(to_free);
}

static void search_fatbin(struct search *search, const void *image, size_t size)
{
    struct umt_fatbin fatbin;
    struct umt_fatbin_entry entry;
    int status = umt_fatbin_open(&fatbin, image, size, search->why) ? 1 : -1;
    while (status > 0 && search->verdict == UMT_MANAGED_ABSENT) {
        status = umt_fatbin_next(&fatbin, &entry, search->why);
        if (status > 0 && umt_fatbin_entry_fits(&entry, search->compute_capability))
            search_entry(search, &entry);
    }
    if (status < 0)
        search->verdict = UMT_MANAGED_UNKNOWN;
}

enum umt_managed_verdict umt_image_managed(const void *image, size_t size,
                                           unsigned compute_capability, struct umt_error *why)
{
    struct wrapper wrapper = {.fatbin = image};
    enum form form = form_of(image, size);
    if (form == FORM_CUBIN)
        return umt_cubin_managed(image, size, why);
    if (form == FORM_TEXT)
        return umt_ptx_managed(image, text_length(image, size), why);
    if (form == FORM_WRAPPER && !read_wrapper(image, &wrapper, why))
        return UMT_MANAGED_UNKNOWN;

    struct search search = {.compute_capability = compute_capability, .why = why};
    search_fatbin(&search, wrapper.fatbin, size);
    for (const void *const *part = wrapper.unlinked;
         part && *part && search.verdict == UMT_MANAGED_ABSENT; part++)
        search_fatbin(&search, *part, SIZE_MAX);

    /* The driver compiles intermediate code only where it finds no machine code. */
    if (search.verdict == UMT_MANAGED_ABSENT && search.saw_other_kind && !search.saw_cubin) {
        umt_error_set(why, "it holds intermediate code that umtune cannot read; build it with "
                           "machine code for this card (nvcc -arch=native)");
        return UMT_MANAGED_UNKNOWN;
    }
    return search.verdict;
}

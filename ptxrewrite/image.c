#include "ptxrewrite/image.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "ptxrewrite/cubin.h"
#include "ptxrewrite/fatbin.h"
#include "ptxrewrite/managed_variable.h"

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

static bool lacks_ptx(unsigned architecture, char suffix, struct umt_error *err)
{
    const char letter[] = {suffix, '\0'};
    return umt_fail(err,
                    "its module lacks the PTX of the code that this card runs; build it with "
                    "-gencode arch=compute_%u%s,code=compute_%u%s as well",
                    architecture, letter, architecture, letter);
}

/* Of two for one architecture, the one made for this very card (sm_90a) comes first, then the one
 * for its family. */
static unsigned rank(const struct umt_fatbin_entry *entry)
{
    return 3 * entry->architecture + (entry->suffix == 'a' ? 2 : entry->suffix == 'f');
}

/* best->stored stays NULL if there is none. With `like`, it has that architecture and suffix. */
static bool find_best(struct umt_fatbin fatbin, enum umt_fatbin_kind kind,
                      unsigned compute_capability, const struct umt_fatbin_entry *like,
                      struct umt_fatbin_entry *best, struct umt_error *err)
{
    *best = (struct umt_fatbin_entry){0};
    struct umt_fatbin_entry entry;
    int status;
    while ((status = umt_fatbin_next(&fatbin, &entry, err)) > 0)
        if (entry.kind == kind && umt_fatbin_entry_fits(&entry, compute_capability) &&
            (like ? rank(&entry) == rank(like) : rank(&entry) > rank(best)))
            *best = entry;
    return status == 0;
}

/* Gives a cubin's entry the architecture and suffix of its PTX. */
static bool trace_to_ptx(struct umt_fatbin_entry *cubin, struct umt_error *err)
{
    char *to_free;
    const char *code = umt_fatbin_unpack(cubin, &to_free, err);
    bool unpacked = code;
    unsigned architecture = code ? umt_cubin_virtual_architecture(code, cubin->unpacked_bytes) : 0;
    if (architecture && architecture != cubin->architecture) {
        cubin->architecture = architecture;
        cubin->suffix = cubin->suffix == 'f' && architecture >= 100 ? 'f' : 0;
    }
    free(to_free);
    return unpacked;
}

static bool read_entry(const struct umt_fatbin_entry *entry, const char *jit_options,
                       struct umt_ptx_source *source, struct umt_error *err)
{
    char *to_free;
    const char *text = umt_fatbin_unpack(entry, &to_free, err);
    bool unpacked = text;
    if (unpacked) {
        char *options = umt_format("%.*s %s", (int)entry->options_bytes,
                                   entry->options ? entry->options : "", jit_options);
        umt_ptx_source_set(source, text, strnlen(text, entry->unpacked_bytes), options,
                           strlen(options));
        free(options);
    }
    free(to_free);
    return unpacked;
}

static bool fatbin_ptx(const struct wrapper *wrapper, size_t size,
                       const struct umt_image_user *user, struct umt_ptx_source *source,
                       struct umt_error *err)
{
    const unsigned card = user->compute_capability;
    struct umt_fatbin fatbin;
    struct umt_fatbin_entry cubin, ptx;
    if (!umt_fatbin_open(&fatbin, wrapper->fatbin, size, err) ||
        !find_best(fatbin, UMT_FATBIN_CUBIN, card, NULL, &cubin, err) ||
        !find_best(fatbin, UMT_FATBIN_PTX, card, NULL, &ptx, err))
        return false;
    bool runs_cubin = cubin.stored && !user->ignores_machine_code;
    if (runs_cubin && ptx.stored &&
        !(trace_to_ptx(&cubin, err) && find_best(fatbin, UMT_FATBIN_PTX, card, &cubin, &ptx, err)))
        return false;
    if (ptx.stored)
        return read_entry(&ptx, runs_cubin ? "" : user->jit_options, source, err);
    if (wrapper->unlinked)
        return umt_fail(err, "it was linked from separately compiled parts, which leaves no PTX; "
                             "build it with `umtune nvcc`, or without -rdc=true");
    return runs_cubin ? lacks_ptx(cubin.architecture, cubin.suffix, err) : lacks_ptx(card, 0, err);
}

bool umt_image_ptx(const void *image, size_t size, const struct umt_image_user *user,
                   struct umt_ptx_source *source, struct umt_error *err)
{
    struct wrapper wrapper = {.fatbin = image};
    enum form form = form_of(image, size);
    if (form == FORM_CUBIN)
        return umt_cubin_ptx(image, size, source) || lacks_ptx(user->compute_capability, 0, err);
    if (form == FORM_TEXT) {
        umt_ptx_source_set(source, image, text_length(image, size), user->jit_options,
                           strlen(user->jit_options));
        return true;
    }
    return (form != FORM_WRAPPER || read_wrapper(image, &wrapper, err)) &&
           fatbin_ptx(&wrapper, size, user, source, err);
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

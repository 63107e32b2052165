#include "tracker/sites.h"

#include <execinfo.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "support/map.h"
#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"
#include "tracker/python_frames.h"
#include "tracker/symbols.h"

enum { MAX_FRAMES = 48, FRAMES_KEPT = 12, FRAMES_THAT_TELL_STRIPPED_SITES_APART = 6 };

static char *const skipped_modules[] = {
    "libumtune-preload*", "libasan*",     "libtsan*",  "libcuda.so*", "libcudart*", "libcublas*",
    "libcusolver*",       "libcusparse*", "libcufft*", "libcurand*",  "libcudnn*",  "libc10*",
};

static char *const known_wrappers[] = {
    "libcudart_static_*",
    "__cudart*",
    "cudart::*",
    "cudaMalloc*",
    "cudaHostAlloc*",
    "cudaHostRegister*",
    "thrust::*",
    "cub::*",
    "cuda::*",
    "rmm::*",
    "std::*",
    "__gnu_cxx::*",
    "Kokkos::*",
    "umpire::*",
    "c10::*",
    "at::detail::empty*",
    "at::native::empty*",
    "at::_ops::empty*",
    "at::empty*",
    "at::wrapper_*empty*",
    "at::create_out",
    "umt_gpu_*", /* the workloads' */
};

/* Python files that are not the user's. */
static const char *const library_folders[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                              "/torchinductor_"};
static const char *const frameworks[] = {"/torch/", "/cupy/", "/cupyx/", "/jax/", "/triton/"};
static char *const typed_code[] = {"<string>", "<stdin>*", "<*python-input-*"};

struct umt_sites {
    struct umt_symbols *symbols;
    char *const *wrappers;
    size_t wrapper_count;
    bool with_places;                     /* reading debug information takes milliseconds */
    struct umt_map by_stack, by_identity; /* the first only saves the walk */
    struct umt_map sites_in_function, by_python_line;
    struct umt_map lines; /* of a stack, by return address */
};

struct umt_sites *umt_sites_create(char *const *wrappers, size_t wrapper_count, bool with_places)
{
    struct umt_sites *sites = umt_calloc(1, sizeof *sites);
    sites->symbols = umt_symbols_create(with_places);
    sites->wrappers = wrappers;
    sites->wrapper_count = wrapper_count;
    sites->with_places = with_places;
    return sites;
}

static bool matches_any(const char *text, char *const *patterns, size_t count)
{
    for (size_t i = 0; text && i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

static bool is_skipped(const struct umt_sites *sites, const struct umt_frame *frame)
{
    return matches_any(frame->module, skipped_modules, UMT_COUNT(skipped_modules)) ||
           matches_any(frame->function, known_wrappers, UMT_COUNT(known_wrappers)) ||
           matches_any(frame->function, sites->wrappers, sites->wrapper_count);
}

static const struct umt_frame *frame_at(struct umt_sites *sites, void *address)
{
    return umt_symbols_frame(sites->symbols, (uintptr_t)address);
}

/* Without symbols the static runtime looks like the program, but the linker puts it later. */
static const struct umt_frame *likely_caller(struct umt_sites *sites, void **stack, int depth)
{
    const struct umt_frame *first = frame_at(sites, stack[0]);
    for (int i = 1; i < depth; i++) {
        const struct umt_frame *frame = frame_at(sites, stack[i]);
        if (strcmp(frame->module, first->module) != 0)
            break;
        if (frame->address < first->address)
            return frame;
    }
    return first;
}

static struct umt_site *new_site(struct umt_sites *sites, const struct umt_frame *frame)
{
    struct umt_site *site = umt_calloc(1, sizeof *site);
    char *scope = frame->function ? umt_strdup(frame->function)
                                  : umt_format("%s+0x%" PRIxPTR, frame->module, frame->offset);
    uint64_t order = ++*umt_map_at(&sites->sites_in_function, umt_hash_bytes(scope, strlen(scope)));
    site->name = umt_format("%s@%" PRIu64, scope, order);
    site->place = sites->with_places ? umt_symbols_place(frame) : umt_strdup("");
    free(scope);
    return site;
}

static struct umt_site *site_of(struct umt_sites *sites, void **stack, int depth)
{
    for (; depth > 1 && is_skipped(sites, frame_at(sites, stack[0])); depth--)
        stack++;
    const struct umt_frame *frame = frame_at(sites, stack[0]);
    int telling = frame->function ? 1 : UMT_MIN(depth, FRAMES_THAT_TELL_STRIPPED_SITES_APART);
    uint64_t identity = umt_hash_bytes(stack, telling * sizeof *stack);
    struct umt_site *site = umt_map_pointer(&sites->by_identity, identity);
    if (!site) {
        site = new_site(sites, frame->function ? frame : likely_caller(sites, stack, telling));
        umt_map_put_pointer(&sites->by_identity, identity, site);
    }
    return site;
}

static bool holds_any(const char *text, const char *const *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, pieces[i]))
            return true;
    return false;
}

enum author { OF_FRAMEWORK, OF_LIBRARY, OF_USER };

static enum author author_of(const struct umt_sites *sites, const struct umt_python_frame *frame)
{
    struct umt_python_text room;
    if (sites->wrapper_count &&
        matches_any(umt_python_function(frame, &room), sites->wrappers, sites->wrapper_count))
        return OF_FRAMEWORK;
    const char *file = umt_python_file(frame, &room);
    if (*file == '<')
        return matches_any(file, typed_code, UMT_COUNT(typed_code)) ? OF_USER : OF_FRAMEWORK;
    if (!holds_any(file, library_folders, UMT_COUNT(library_folders)))
        return OF_USER;
    return holds_any(file, frameworks, UMT_COUNT(frameworks)) ? OF_FRAMEWORK : OF_LIBRARY;
}

/* The innermost of the user's frames, or else of the libraries'. */
static bool find_python_site(const struct umt_sites *sites, struct umt_python_frame *best)
{
    if (!umt_python_innermost(best))
        return false;
    struct umt_python_frame frame = *best;
    for (enum author found = author_of(sites, best);
         found != OF_USER && umt_python_outward(&frame);) {
        enum author author = author_of(sites, &frame);
        *best = author > found ? frame : *best;
        found = UMT_MAX(author, found);
    }
    return true;
}

static const struct umt_site *python_site(struct umt_sites *sites,
                                          const struct umt_python_frame *frame)
{
    struct umt_python_text room;
    const char *file = umt_python_file(frame, &room), *slash = strrchr(file, '/');
    int line = umt_python_line(frame);
    uint64_t key = umt_mix(umt_hash_bytes(file, strlen(file))) + (uint64_t)line;
    struct umt_site *site = umt_map_pointer(&sites->by_python_line, key);
    if (!site) {
        site = umt_calloc(1, sizeof *site);
        site->name = umt_format("%s:%d", slash ? slash + 1 : file, line);
        site->place = umt_format("%s:%d", file, line);
        umt_map_put_pointer(&sites->by_python_line, key, site);
    }
    return site;
}

static char *python_stack(struct umt_python_frame frame)
{
    struct umt_text text = {0};
    struct umt_python_text function, file;
    int kept = 0;
    do
        umt_text_printf(&text, "%s%.200s (%s:%d)", kept ? "\n" : "",
                        umt_python_function(&frame, &function), umt_python_file(&frame, &file),
                        umt_python_line(&frame));
    while (++kept < FRAMES_KEPT && umt_python_outward(&frame));
    return text.chars;
}

const struct umt_site *umt_sites_here(struct umt_sites *sites)
{
    static const struct umt_site backward = {"backward", ""};
    struct umt_python_frame frame;
    if (umt_python_in_backward())
        return &backward;
    if (find_python_site(sites, &frame))
        return python_site(sites, &frame);
    void *stack[MAX_FRAMES] = {__builtin_return_address(0)};
    int depth = backtrace(stack, MAX_FRAMES);
    depth = UMT_MAX(depth, 1);
    uint64_t key = umt_hash_bytes(stack, depth * sizeof *stack);
    struct umt_site *site = umt_map_pointer(&sites->by_stack, key);
    if (!site) {
        site = site_of(sites, stack, depth);
        umt_map_put_pointer(&sites->by_stack, key, site);
    }
    return site;
}

static const char *line_at(struct umt_sites *sites, void *address)
{
    char *line = umt_map_pointer(&sites->lines, (uintptr_t)address);
    if (line)
        return line;
    const struct umt_frame *frame = frame_at(sites, address);
    char *place = umt_symbols_place(frame);
    line = frame->function ? umt_format("%.200s (%s)", frame->function, place) : umt_strdup(place);
    free(place);
    umt_map_put_pointer(&sites->lines, (uintptr_t)address, line);
    return line;
}

char *umt_sites_stack(struct umt_sites *sites)
{
    struct umt_python_frame frame;
    if (umt_python_in_backward())
        return umt_strdup("");
    if (sites->with_places && find_python_site(sites, &frame))
        return python_stack(frame);
    void *stack[MAX_FRAMES];
    int depth = sites->with_places ? backtrace(stack, MAX_FRAMES) : 0, first = 0;
    while (first < depth && is_skipped(sites, frame_at(sites, stack[first])))
        first++;
    struct umt_text text = {0};
    for (int i = first; i < UMT_MIN(depth, first + FRAMES_KEPT); i++) {
        umt_text_printf(&text, "%s%s", i > first ? "\n" : "", line_at(sites, stack[i]));
        const char *function = frame_at(sites, stack[i])->function;
        if (function && !strcmp(function, "main"))
            break;
    }
    return text.chars ? text.chars : umt_strdup("");
}

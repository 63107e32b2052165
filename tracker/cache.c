#include "tracker/cache.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "support/file.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/vec.h"

#define CACHE_BYTES UMT_GIB
#define BYTES_BETWEEN_TRIMS (CACHE_BYTES / 16)
#define MAX_CONTENT_BYTES (4 * UMT_GIB)

static const char entry_prefix[] = "module-";

/* NULL if the user has no place for one. */
static char *cache_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!(cache && *cache) && !(home && *home))
        return NULL;
    char *parent = cache && *cache ? umt_strdup(cache) : umt_format("%s/.cache", home);
    char *folder = umt_format("%s/umtune", parent);
    mkdir(parent, 0700);
    mkdir(folder, 0700);
    free(parent);
    return folder;
}

/* Changes with the library that holds this code, and so with the probes. */
static bool identify_build(uint64_t *identity)
{
    Dl_info library;
    struct stat status;
    if (!dladdr(entry_prefix, &library) || stat(library.dli_fname, &status) != 0)
        return false;
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    *identity = umt_hash_bytes(facts, sizeof facts);
    return true;
}

static char *entry_path(const char *folder, const struct umt_text *ptx, const char *product)
{
    uint64_t build;
    if (!folder || !identify_build(&build))
        return NULL;
    return umt_format("%s/%s%016" PRIx64 "-%zu.%s.zst", folder, entry_prefix,
                      umt_hash_bytes(ptx->chars, ptx->length) ^ build, ptx->length, product);
}

static bool unpack(const struct umt_text *packed, struct umt_text *content)
{
    unsigned long long bytes = ZSTD_getFrameContentSize(packed->chars, packed->length);
    char *chars = bytes <= MAX_CONTENT_BYTES ? malloc(bytes + 1) : NULL;
    if (!chars || ZSTD_decompress(chars, bytes, packed->chars, packed->length) != bytes) {
        free(chars);
        return false;
    }
    chars[bytes] = '\0';
    *content = (struct umt_text){chars, bytes, bytes + 1};
    return true;
}

bool umt_cache_find(const struct umt_text *ptx, const char *product, struct umt_text *content)
{
    char *folder = cache_folder(), *path = entry_path(folder, ptx, product);
    struct umt_text packed = {0};
    bool found =
        path && umt_file_read(path, CACHE_BYTES, &packed, NULL) && unpack(&packed, content);
    if (found)
        utimensat(AT_FDCWD, path, NULL, 0);
    umt_text_free(&packed);
    free(path);
    free(folder);
    return found;
}

struct entry {
    char *name;
    time_t used;
    uint64_t bytes;
};

static int latest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void trim(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    UMT_VEC(struct entry) entries = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));)
        if (strstr(file->d_name, entry_prefix) == file->d_name &&
            fstatat(dirfd(folder), file->d_name, &status, 0) == 0)
            umt_vec_push(&entries,
                         (struct entry){umt_strdup(file->d_name), status.st_mtime, status.st_size});
    umt_vec_sort(&entries, latest_first);
    uint64_t bytes = 0;
    umt_vec_each (entry, &entries) {
        bytes += entry->bytes;
        if (bytes > CACHE_BYTES)
            unlinkat(dirfd(folder), entry->name, 0);
        free(entry->name);
    }
    umt_vec_free(&entries);
    closedir(folder);
}

/* A trim looks at every entry, so it follows a process's first store, and then only a few. */
static bool is_trim_due(uint64_t bytes)
{
    static _Atomic uint64_t stored;
    uint64_t before = atomic_fetch_add(&stored, bytes);
    return !before || before / BYTES_BETWEEN_TRIMS != (before + bytes) / BYTES_BETWEEN_TRIMS;
}

static void write_packed(const char *path, const struct umt_text *content)
{
    size_t room = ZSTD_compressBound(content->length);
    char *packed = umt_realloc(NULL, room, 1);
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    struct umt_output output = {0};
    if (packer && umt_output_open(&output, path, NULL)) {
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, true);
        size_t bytes = ZSTD_compress2(packer, packed, room, content->chars, content->length);
        if (!ZSTD_isError(bytes) && umt_file_size_allowed(bytes) &&
            fwrite(packed, 1, bytes, output.stream) == bytes)
            umt_output_commit(&output, NULL);
    }
    umt_output_discard(&output);
    ZSTD_freeCCtx(packer);
    free(packed);
}

void umt_cache_store(const struct umt_text *ptx, const char *product,
                     const struct umt_text *content)
{
    char *folder = cache_folder(), *path = entry_path(folder, ptx, product);
    if (path) {
        write_packed(path, content);
        if (is_trim_due(content->length))
            trim(folder);
    }
    free(path);
    free(folder);
}

#include "ptxrewrite/source_lines.h"

#include "ptxrewrite/lexer.h"
#include "ptxrewrite/probe_state.h"
#include "support/numbers.h"
#include "support/vec.h"

/* A place is a `.file` number << 32 | a line; 0 is none. */
struct location {
    const char *directive;
    uint64_t place, inlined_at;
};

struct reader {
    struct umt_lexer lexer;
    struct umt_source_lines *lines;
    struct umt_map files; /* by `.file` number: the number in `lines` */
    UMT_VEC(struct location) locations;
};

static uint32_t read_number(struct reader *reader)
{
    struct umt_token token = umt_lexer_next(&reader->lexer);
    int64_t number;
    return umt_token_integer(&token, &number) ? (uint32_t)number : 0;
}

static uint64_t read_place(struct reader *reader)
{
    uint64_t file = read_number(reader);
    return file << 32 | read_number(reader);
}

/* file = ".file" n string */
static void read_file(struct reader *reader)
{
    uint32_t number = read_number(reader);
    struct umt_token quoted = umt_lexer_next(&reader->lexer);
    if (quoted.kind != UMT_TOKEN_STRING)
        return;
    char *path = umt_strndup(quoted.text + 1, quoted.length - 2);
    *umt_map_at(&reader->files, number) = umt_names_intern(&reader->lines->files, path);
    free(path);
}

/* location = ".loc" file line column [ "," "function_name" label "," "inlined_at" file line ... ]
 */
static void read_directives(struct reader *reader)
{
    for (struct umt_token token;
         (token = umt_lexer_next(&reader->lexer)).length && token.kind != UMT_TOKEN_INVALID;) {
        if (umt_token_is(&token, ".file"))
            read_file(reader);
        else if (umt_token_is(&token, ".loc"))
            umt_vec_push(&reader->locations, (struct location){token.text, read_place(reader), 0});
        else if (umt_token_is(&token, "inlined_at") && reader->locations.count)
            reader->locations.items[reader->locations.count - 1].inlined_at = read_place(reader);
    }
}

/* nvcc reaches its own headers through its `bin` folder. */
static bool is_system_header(const char *path)
{
    return strstr(path, "/bin/..") || strstr(path, "/usr/include/") == path;
}

static uint32_t add_line(struct umt_source_lines *lines, uint64_t file, uint32_t line)
{
    const char *path = lines->files.names[file];
    uint64_t hash = umt_mix(umt_hash_bytes(path, strlen(path)) + line);
    uint32_t key = hash % (UINT32_MAX >> UMT_SITE_SOURCE_SHIFT) + 1;
    *umt_map_at(&lines->by_key, key) = file << 32 | line;
    return key;
}

/* The place that a location was inlined at has been named before it, so its key is known. */
static void give_keys(struct reader *reader, struct umt_map *keys)
{
    struct umt_map by_place = {0};
    umt_vec_each (location, &reader->locations) {
        const uint64_t *file = umt_map_find(&reader->files, location->place >> 32);
        const uint64_t *caller = umt_map_find(&by_place, location->inlined_at);
        uint32_t line = (uint32_t)location->place, key = 0;
        if (file && caller && is_system_header(reader->lines->files.names[*file]))
            key = (uint32_t)*caller;
        else if (file && line)
            key = add_line(reader->lines, *file, line);
        if (key)
            *umt_map_at(&by_place, location->place) = key;
        if (key && keys)
            *umt_map_at(keys, (uintptr_t)location->directive) = key;
    }
    umt_map_free(&by_place);
}

void umt_source_lines_read(struct umt_source_lines *lines, const char *ptx, size_t length,
                           struct umt_map *keys)
{
    if (!memmem(ptx, length, ".file", strlen(".file")))
        return;
    struct reader reader = {.lexer = umt_lexer_start(ptx, length), .lines = lines};
    read_directives(&reader);
    give_keys(&reader, keys);
    umt_map_free(&reader.files);
    umt_vec_free(&reader.locations);
}

const char *umt_source_lines_find(const struct umt_source_lines *lines, uint32_t key,
                                  uint32_t *line)
{
    const uint64_t *place = umt_map_find(&lines->by_key, key);
    if (!place)
        return NULL;
    *line = (uint32_t)*place;
    return lines->files.names[*place >> 32];
}

void umt_source_lines_free(struct umt_source_lines *lines)
{
    umt_names_free(&lines->files);
    umt_map_free(&lines->by_key);
}

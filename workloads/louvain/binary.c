/* The binary form of a graph, which is the rows as they lie in memory. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "workloads/louvain/files.h"

#define MAGIC "UMTGRAPH"
#define VERSION 2 /* a graph without names is still written as 1 */
#define SHARE_BYTES (8 * UMT_MIB)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the binary form is little-endian");

enum { HAS_WEIGHTS = 1, HAS_LOOPS = 2, HAS_IDS = 4, HAS_NAMES = 8, ALL_FLAGS = 15 };

struct header {
    char magic[8];
    uint32_t version, flags;
    uint32_t vertices, first_id;
    uint64_t arcs;
};

/* A saved graph, open for reading. Only a compressed one is read through the stream. */
struct source {
    int file;
    gzFile stream;
    uint64_t at, size; /* in the file */
    bool whole;        /* it has not ended early */
};

static void write_array(const void *items, uint64_t count, size_t size, FILE *out)
{
    if (items)
        fwrite(items, size, count, out);
}

/* Their length in bytes, and then each with its NUL. */
static void write_names(char *const *names, FILE *out)
{
    uint64_t bytes = 0;
    for (char *const *name = names; *name; name++)
        bytes += strlen(*name) + 1;
    write_array(&bytes, 1, sizeof bytes, out);
    for (; *names; names++)
        write_array(*names, strlen(*names) + 1, 1, out);
}

void graph_write_binary(const struct graph *graph, FILE *out)
{
    uint32_t flags = (graph->weights ? HAS_WEIGHTS : 0) | (graph->loops ? HAS_LOOPS : 0) |
                     (graph->ids ? HAS_IDS : 0) | (graph->names ? HAS_NAMES : 0);
    struct header header = {MAGIC,           graph->names ? VERSION : 1, flags, graph->vertices,
                            graph->first_id, graph_arcs(graph)};
    write_array(&header, 1, sizeof header, out);
    write_array(graph->offsets, graph->vertices + 1, sizeof *graph->offsets, out);
    write_array(graph->targets, header.arcs, sizeof *graph->targets, out);
    write_array(graph->weights, header.arcs, sizeof *graph->weights, out);
    write_array(graph->loops, graph->vertices, sizeof *graph->loops, out);
    write_array(graph->ids, graph->vertices, sizeof *graph->ids, out);
    if (graph->names)
        write_names(graph->names, out);
}

/* Looks only into regular files, as a pipe cannot be read twice. */
bool graph_is_binary(const char *path)
{
    struct stat status;
    char magic[sizeof MAGIC - 1];
    gzFile file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? gzopen(path, "rb") : NULL;
    if (!file)
        return false;
    bool found = gzfread(magic, sizeof magic, 1, file) && memcmp(magic, MAGIC, sizeof magic) == 0;
    gzclose(file);
    return found;
}

/* Grows the array as its items arrive, so that a wrong header cannot claim all memory. */
static void *inflate_array(struct source *source, uint64_t count, size_t size)
{
    char *items = umt_calloc(1, size);
    for (uint64_t done = 0; source->whole && done < count;) {
        uint64_t step = UMT_MIN(count - done, done + UMT_MIB);
        items = umt_realloc(items, done + step, size);
        source->whole = gzfread(items + done * size, size, step, source->stream) == step;
        done += step;
    }
    return items;
}

static void *read_in_parallel(struct source *source, uint64_t bytes)
{
    bool whole = source->whole && bytes <= source->size - source->at;
    bytes = whole ? bytes : 0;
    char *items = graph_array(bytes, 1);
#pragma omp parallel for schedule(dynamic) reduction(&& : whole) if (bytes > SHARE_BYTES)
    for (uint64_t at = 0; at < bytes; at += SHARE_BYTES) {
        size_t count = UMT_MIN(bytes - at, SHARE_BYTES);
        whole &= pread(source->file, items + at, count, (off_t)(source->at + at)) == (ssize_t)count;
    }
    source->at += bytes;
    source->whole = whole;
    return items;
}

/* Reads nothing once the file has ended early. */
static void *read_array(struct source *source, uint64_t count, size_t size)
{
    return gzdirect(source->stream) ? read_in_parallel(source, count * size)
                                    : inflate_array(source, count, size);
}

static void read_arrays(struct source *source, const struct header *header, struct graph *graph)
{
    *graph = (struct graph){.vertices = header->vertices, .first_id = header->first_id};
    graph->offsets = read_array(source, header->vertices + 1, sizeof *graph->offsets);
    graph->targets = read_array(source, header->arcs, sizeof *graph->targets);
    if (header->flags & HAS_WEIGHTS)
        graph->weights = read_array(source, header->arcs, sizeof *graph->weights);
    if (header->flags & HAS_LOOPS)
        graph->loops = read_array(source, header->vertices, sizeof *graph->loops);
    if (header->flags & HAS_IDS)
        graph->ids = read_array(source, header->vertices, sizeof *graph->ids);
}

/* False if they are not as graph.h promises. */
static bool read_names(struct source *source, struct graph *graph)
{
    uint64_t *length = read_array(source, 1, sizeof *length), bytes = source->whole ? *length : 0;
    char *text = read_array(source, bytes, 1), *at = text;
    bool sound = source->whole && bytes >= graph->vertices;
    graph->names = sound ? (char **)umt_calloc(graph->vertices + 1, sizeof *graph->names) : NULL;
    for (uint32_t vertex = 0; sound && vertex < graph->vertices; vertex++) {
        char *end = memchr(at, '\0', text + bytes - at);
        sound =
            end && !strpbrk(at, "\t\n") && strcmp(vertex ? graph->names[vertex - 1] : "", at) < 0;
        if (sound) {
            graph->names[vertex] = umt_strdup(at);
            at = end + 1;
        }
    }
    sound = sound && at == text + bytes;
    free(text);
    free(length);
    return sound;
}

static bool is_at_end(const struct source *source)
{
    return gzdirect(source->stream) ? source->at == source->size : gzgetc(source->stream) < 0;
}

/* Checks what graph.h promises of one vertex, and adds its arcs' fingerprints to `balance`. */
static bool vertex_is_sound(const struct graph *graph, uint64_t arcs, uint32_t vertex,
                            uint64_t *balance)
{
    uint64_t start = graph->offsets[vertex], end = graph->offsets[vertex + 1];
    double loop = graph_loop(graph, vertex);
    bool sound = start <= end && end <= arcs && loop >= 0 && isfinite(loop) &&
                 (!vertex || graph_id(graph, vertex - 1) < graph_id(graph, vertex));
    for (uint64_t arc = start; sound && arc < end; arc++) {
        uint32_t target = graph->targets[arc];
        double weight = graph_weight(graph, arc);
        sound = target < graph->vertices && target != vertex && weight > 0 && isfinite(weight) &&
                (arc == start || graph->targets[arc - 1] < target);
        *balance += arc_fingerprint(vertex, target, weight);
    }
    return sound;
}

static bool is_sound(const struct graph *graph, uint64_t arcs)
{
    bool sound = graph->offsets[0] == 0 && graph_arcs(graph) == arcs;
    uint64_t balance = 0;
#pragma omp parallel for schedule(dynamic, 4096) reduction(&& : sound) reduction(+ : balance)
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        sound = sound && vertex_is_sound(graph, arcs, vertex, &balance);
    return sound && !balance;
}

/* Returns what is wrong with the file, or NULL. */
static const char *load(struct source *source, struct graph *graph)
{
    struct header header;
    if (!gzfread(&header, sizeof header, 1, source->stream))
        return "is truncated";
    if (header.version > VERSION)
        return "is in a newer format than this program reads";
    if (header.flags > ALL_FLAGS || header.vertices > GRAPH_MOST_VERTICES ||
        header.arcs > GRAPH_MOST_ARCS)
        return "has a damaged header";
    read_arrays(source, &header, graph);
    bool named = !(header.flags & HAS_NAMES) || read_names(source, graph);
    if (!source->whole)
        return "is truncated";
    return named && is_sound(graph, header.arcs) && is_at_end(source) ? NULL : "is damaged";
}

bool graph_read_binary(const char *path, struct graph *graph, struct umt_error *err)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    gzFile stream = file >= 0 && fstat(file, &status) == 0 ? gzdopen(file, "rb") : NULL;
    if (!stream) {
        umt_error_set(err, "%s cannot be opened: %s", path, strerror(errno));
        if (file >= 0)
            close(file);
        return false;
    }
    struct source source = {file, stream, sizeof(struct header), status.st_size, true};
    *graph = (struct graph){0};
    const char *fault = load(&source, graph);
    gzclose(stream);
    if (!fault)
        return true;
    graph_free(graph);
    return umt_fail(err, "%s %s; make it again with --save", path, fault);
}

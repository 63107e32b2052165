/* files.h: graphs in files. docs/louvain.md describes the formats and what counts as an edge. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "support/error.h"
#include "support/numbers.h"
#include "workloads/common/evidence.h"
#include "workloads/louvain/graph.h"

#define GRAPH_FORMATS "auto|edges|mtx|metis"
enum graph_format { FORMAT_AUTO, FORMAT_EDGES, FORMAT_MTX, FORMAT_METIS };

struct read_options {
    int format; /* an enum graph_format. The binary form is known by its content alone */
    bool unweighted;
    struct umt_text_opts text;
    const char *columns; /* FROM,TO[,WEIGHT]; may be NULL */
    int vertices;        /* an enum umt_answer: whether they have names */
    int decimal;         /* an enum umt_decimal */
};

/* Rows for the table of options. */
/* clang-format off */
#define READ_SETTINGS(opts)                                                                        \
    {"columns", "FROM,TO[,WEIGHT]", "of an edge list, by name or by number from 1",                \
     .text = &(opts).columns},                                                                     \
    {"vertices", "auto|names|numbers", "what stands for a vertex in an edge list (auto)",          \
     .choice = &(opts).vertices},                                                                  \
    UMT_DECIMAL_SETTING((opts).decimal),                                                           \
    UMT_TEXT_SETTINGS((opts).text)
/* clang-format on */

bool graph_read(const char *path, struct read_options options, struct graph *graph,
                struct umt_error *err);

bool graph_is_binary(const char *path);
bool graph_read_binary(const char *path, struct graph *graph, struct umt_error *err);

/* Whether the name ends in `suffix`, or in that and ".gz". */
bool has_suffix(const char *path, const char *suffix);

/* The caller checks the stream for errors. Matrix Market numbers the vertices from 1. */
void graph_write_binary(const struct graph *graph, FILE *out);
void graph_write_mtx(const struct graph *graph, FILE *out);

/* The fingerprints of an arc and its reverse cancel, so over an undirected graph they sum to 0. */
static inline uint64_t arc_fingerprint(uint64_t from, uint64_t to, double weight)
{
    uint64_t bits;
    memcpy(&bits, &weight, sizeof bits);
    return umt_mix(umt_mix(from << 32 | to) + bits) - umt_mix(umt_mix(to << 32 | from) + bits);
}

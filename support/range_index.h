/* range_index.h: disjoint ranges of addresses, in order. A zeroed index is empty.
 *
 * Each range is a node inside the thing that it stands for, its owner, so the index allocates
 * nothing and needs no freeing. A node must not move while it is in an index. Every call takes
 * logarithmic time. Those that look for a range give its owner, or NULL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/linkage.h"

UMT_BEGIN_C

struct umt_range_node {
    uint64_t address, bytes;
    void *owner;
    /* The index's own: an AVL tree. */
    struct umt_range_node *children[2];
    int height;
};

struct umt_range_index {
    struct umt_range_node *root;
    size_t count;
};

/* The range must overlap none in the index, and end below 2^64. An empty one is not kept. */
void umt_range_insert(struct umt_range_index *index, struct umt_range_node *node, uint64_t address,
                      uint64_t bytes, void *owner);
/* The node must have been inserted into this index. */
void umt_range_remove(struct umt_range_index *index, struct umt_range_node *node);

/* The lowest range that overlaps this one, which may reach past 2^64. */
void *umt_range_find(const struct umt_range_index *index, uint64_t address, uint64_t bytes);
void *umt_range_last(const struct umt_range_index *index);
/* Walks upwards: the lowest range that ends above *cursor, which it then moves to that end.
 * The index may change between calls. */
void *umt_range_next(const struct umt_range_index *index, uint64_t *cursor);

UMT_END_C

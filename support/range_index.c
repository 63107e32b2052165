#include "support/range_index.h"

#include <stdbool.h>

#include "support/numbers.h"

enum { LOWER, HIGHER };

static int height_of(const struct umt_range_node *node)
{
    return node ? node->height : 0;
}

static struct umt_range_node *updated(struct umt_range_node *node)
{
    const struct umt_range_node *lower = node->children[LOWER], *higher = node->children[HIGHER];
    node->height = 1 + UMT_MAX(height_of(lower), height_of(higher));
    return node;
}

/* This and the next four return the new root of the tree that they were given. */
static struct umt_range_node *raise_child(struct umt_range_node *root, bool side)
{
    struct umt_range_node *child = root->children[side];
    root->children[side] = child->children[!side];
    child->children[!side] = updated(root);
    return updated(child);
}

static struct umt_range_node *balanced(struct umt_range_node *root)
{
    for (int side = LOWER; side <= HIGHER; side++) {
        struct umt_range_node *child = root->children[side];
        if (!child || child->height <= height_of(root->children[!side]) + 1)
            continue;
        if (child->children[!side] &&
            child->children[!side]->height > height_of(child->children[side]))
            root->children[side] = raise_child(child, !side);
        return raise_child(root, side);
    }
    return updated(root);
}

static struct umt_range_node *with(struct umt_range_node *root, struct umt_range_node *node)
{
    if (!root)
        return updated(node);
    bool side = node->address > root->address;
    root->children[side] = with(root->children[side], node);
    return balanced(root);
}

static struct umt_range_node *without_lowest(struct umt_range_node *root,
                                             struct umt_range_node **lowest)
{
    if (!root->children[LOWER]) {
        *lowest = root;
        return root->children[HIGHER];
    }
    root->children[LOWER] = without_lowest(root->children[LOWER], lowest);
    return balanced(root);
}

static struct umt_range_node *without(struct umt_range_node *root,
                                      const struct umt_range_node *node)
{
    if (root != node) {
        bool side = node->address > root->address;
        root->children[side] = without(root->children[side], node);
        return balanced(root);
    }
    if (!root->children[HIGHER])
        return root->children[LOWER];
    struct umt_range_node *successor, *higher = without_lowest(root->children[HIGHER], &successor);
    successor->children[LOWER] = root->children[LOWER];
    successor->children[HIGHER] = higher;
    return balanced(successor);
}

void umt_range_insert(struct umt_range_index *index, struct umt_range_node *node, uint64_t address,
                      uint64_t bytes, void *owner)
{
    *node = (struct umt_range_node){.address = address, .bytes = bytes, .owner = owner};
    if (!bytes)
        return;
    index->root = with(index->root, node);
    index->count++;
}

void umt_range_remove(struct umt_range_index *index, struct umt_range_node *node)
{
    if (!node->bytes)
        return;
    index->root = without(index->root, node);
    index->count--;
}

static const struct umt_range_node *first_ending_above(const struct umt_range_index *index,
                                                       uint64_t address)
{
    const struct umt_range_node *found = NULL;
    for (const struct umt_range_node *node = index->root; node;) {
        bool ends_above = node->address + node->bytes > address;
        if (ends_above && node->address <= address)
            return node;
        found = ends_above ? node : found;
        node = node->children[!ends_above];
    }
    return found;
}

void *umt_range_find(const struct umt_range_index *index, uint64_t address, uint64_t bytes)
{
    const struct umt_range_node *node = first_ending_above(index, address);
    return node && UMT_MAX(node->address, address) - address < bytes ? node->owner : NULL;
}

void *umt_range_last(const struct umt_range_index *index)
{
    const struct umt_range_node *node = index->root;
    while (node && node->children[HIGHER])
        node = node->children[HIGHER];
    return node ? node->owner : NULL;
}

void *umt_range_next(const struct umt_range_index *index, uint64_t *cursor)
{
    const struct umt_range_node *node = first_ending_above(index, *cursor);
    if (!node)
        return NULL;
    *cursor = node->address + node->bytes;
    return node->owner;
}

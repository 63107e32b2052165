/* pruned.h: score only the combinations that at least `need` tumours carry.
 *
 * A further gene can only lose tumours, so a prefix in fewer than `need` is dropped with all that
 * extend it. A team walks depth first. At each depth it keeps the samples that carry the prefix,
 * and the later genes that leave enough of them; its lanes share the scan of those genes.
 *
 * A task is one first gene, with every `slices`-th of the second genes that suit it. */
#pragma once

#include "workloads/multihit/engine.h"

struct mh_mask_word {
    uint64_t bits;
    uint32_t word;
};

/* A set of samples, as its words that are not zero. Mutations are rare, so most words drop out. */
struct mh_mask {
    struct mh_mask_word *words;
    uint32_t length;
};

struct mh_genes {
    const uint32_t *genes;
    uint32_t count;
};

/* One depth of the walk. */
struct mh_level {
    struct mh_genes choices;
    uint32_t next, stride;          /* which of them are still to try */
    struct mh_mask tumors, normals; /* carry the prefix, up to this depth's current choice */
};

/* A team's own memory, of the lengths below. */
struct mh_scratch {
    struct mh_mask_word *masks;
    uint32_t *lists;
};

MH_INLINE size_t mh_masks_length(const struct mh_pass *pass)
{
    return (size_t)(pass->hits - 1) * (pass->tumors.words + pass->normals.words);
}

MH_INLINE size_t mh_lists_length(const struct mh_pass *pass)
{
    return (size_t)(pass->hits - 2) * pass->root_count;
}

/* The samples of `parent` that have the gene, written to `room`. A NULL parent is all samples. */
MH_INLINE struct mh_mask mh_mask_narrow(const struct mh_mask *parent,
                                        const struct mh_matrix *matrix, uint32_t gene,
                                        struct mh_mask_word *room)
{
    struct mh_mask mask = {room, 0};
    uint32_t length = parent ? parent->length : matrix->words;
    for (uint32_t base = 0; base < length; base += MH_TEAM_LANES) {
        uint32_t i = base + mh_team_lane();
        struct mh_mask_word item = {0, i};
        if (i < length) {
            if (parent)
                item = parent->words[i];
            item.bits = (parent ? item.bits : UINT64_MAX) & *mh_word(matrix, item.word, gene);
        }
        uint32_t place = mh_team_append(&mask.length, item.bits != 0);
        if (item.bits)
            room[place] = item;
    }
    mh_team_sync();
    return mask;
}

MH_INLINE int32_t mh_mask_count(struct mh_mask mask, const struct mh_matrix *matrix, uint32_t gene)
{
    int32_t count = 0;
    for (uint32_t i = 0; i < mask.length; i++)
        count += mh_popcount(mask.words[i].bits & *mh_word(matrix, mask.words[i].word, gene));
    return count;
}

/* The genes that enough of these tumours have, written to `room`. */
MH_INLINE struct mh_genes mh_genes_narrow(const struct mh_pass *pass, struct mh_mask tumors,
                                          struct mh_genes genes, uint32_t *room)
{
    struct mh_genes kept = {room, 0};
    for (uint32_t base = 0; base < genes.count; base += MH_TEAM_LANES) {
        uint32_t i = base + mh_team_lane(), gene = i < genes.count ? genes.genes[i] : 0;
        bool keeps = i < genes.count && mh_mask_count(tumors, &pass->tumors, gene) >= pass->need;
        uint32_t place = mh_team_append(&kept.count, keeps);
        if (keeps)
            room[place] = gene;
    }
    mh_team_sync();
    return kept;
}

/* Ends the prefix with each of `lasts` in turn. */
MH_INLINE void mh_offer_each(const struct mh_pass *pass, struct mh_level level,
                             struct mh_genes lasts, uint32_t *genes, struct mh_best *best)
{
    for (uint32_t i = mh_team_lane(); i < lasts.count; i += MH_TEAM_LANES) {
        uint32_t gene = lasts.genes[i];
        int32_t tp = mh_mask_count(level.tumors, &pass->tumors, gene);
        if (tp < pass->need || tp < best->score)
            continue;
        int32_t fp = mh_mask_count(level.normals, &pass->normals, gene);
        genes[MH_MOST_HITS - 1] = gene;
        mh_best_offer(best, tp - MH_NORMAL_PENALTY * fp, genes, 1);
    }
}

/* For a prefix in no normal and in exactly `need` tumours. All of those tumours have every gene of
 * `rest`, so all the ways to choose the missing genes tie, and can be counted without a visit. A
 * tumour with a thousand mutations has billions of them. */
MH_INLINE void mh_offer_all(const struct mh_pass *pass, struct mh_genes rest, uint32_t missing,
                            uint32_t *genes, struct mh_best *best)
{
    if (rest.count < missing || mh_team_lane() != 0)
        return;
    for (uint32_t i = 0; i < missing; i++)
        genes[MH_MOST_HITS - missing + i] = rest.genes[i];
    mh_best_offer(best, pass->need, genes, mh_choose(rest.count, missing));
}

/* Each lane has its own `best`; together they hold the task's. */
MH_INLINE void mh_pruned_task(const struct mh_pass *pass, uint64_t task, struct mh_scratch scratch,
                              struct mh_best *best)
{
    uint32_t genes[MH_MOST_HITS] = {0}, slice = task % pass->slices;
    struct mh_level levels[MH_MOST_HITS - 1];
    struct mh_level top = {{pass->roots, pass->root_count},
                           (uint32_t)(task / pass->slices),
                           pass->root_count,
                           {NULL, 0},
                           {NULL, 0}};
    levels[0] = top;
    for (int depth = 0; depth >= 0;) {
        struct mh_level *level = &levels[depth], *parent = depth ? level - 1 : NULL;
        uint32_t missing = pass->hits - depth - 1, chosen = level->next;
        if (chosen + missing >= level->choices.count) {
            depth--;
            continue;
        }
        level->next += level->stride;
        uint32_t gene = genes[MH_MOST_HITS - missing - 1] = level->choices.genes[chosen];
        struct mh_genes rest = {level->choices.genes + chosen + 1,
                                level->choices.count - chosen - 1};

        mh_team_sync(); /* no lane still reads the masks and lists that are rewritten below */
        struct mh_mask_word *room =
            scratch.masks + (size_t)depth * (pass->tumors.words + pass->normals.words);
        level->tumors = mh_mask_narrow(parent ? &parent->tumors : NULL, &pass->tumors, gene, room);
        level->normals = mh_mask_narrow(parent ? &parent->normals : NULL, &pass->normals, gene,
                                        room + pass->tumors.words);
        if (missing == 1) {
            mh_offer_each(pass, *level, rest, genes, best);
            continue;
        }
        rest = mh_genes_narrow(pass, level->tumors, rest,
                               scratch.lists + (size_t)depth * pass->root_count);
        if (level->normals.length > 0 ||
            mh_mask_count(level->tumors, &pass->tumors, gene) > pass->need) {
            struct mh_level child = {
                rest, depth ? 0 : slice, depth ? 1 : pass->slices, {NULL, 0}, {NULL, 0}};
            levels[++depth] = child;
        } else if (depth > 0 || slice == 0) {
            mh_offer_all(pass, rest, missing, genes, best);
        }
    }
}

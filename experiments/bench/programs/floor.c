/* floor.c: the least bytes that a recorded run must read across the link, in a budget.
 *
 * A launch that reads a page finds it on the device only if it stayed there since its last use.
 * Otherwise the sectors that it reads must cross. The spans between uses that fit the budget are
 * chosen with knowledge of the future: taking them in order of their ends keeps the most.
 *
 * Spans save different amounts. So the choice is made anew for each of a ladder of amounts, among
 * the spans that save at least that much. No single choice can do better than all of these. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "recording/reader.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/vec.h"

enum {
    SECTOR_BYTES = 32,
    LEVELS_PER_DOUBLING = 4,
    LEVELS = 11 * LEVELS_PER_DOUBLING + 1, /* from a sector to a page */
};

/* The time before one timed launch. */
struct gap {
    uint64_t held[LEVELS];  /* pages that stay on the device through it */
    uint64_t spans[LEVELS]; /* that begin here, end at the present launch, and reach this level */
};

struct floor {
    const char *first_kernel, *last_kernel;
    uint64_t untimed; /* launches of the first kernel that are still to be left out */
    uint64_t budget_pages;
    UMT_VEC(char *) kernels;
    UMT_VEC(struct gap) gaps;
    struct umt_map since; /* for each page of device memory, the gap after its last use */
    double crossed, result;
    bool ended;
};

static double level_bytes(int level)
{
    return level < 0 ? 0 : SECTOR_BYTES * exp2((double)level / LEVELS_PER_DOUBLING);
}

static void write_range(struct floor *floor, uint64_t address, uint64_t bytes, bool allocated)
{
    uint64_t end = umt_ceil_div(address + bytes, UMT_PAGE_BYTES);
    for (uint64_t page = address >> UMT_PAGE_SHIFT; page < end; page++)
        if (allocated || umt_map_find(&floor->since, page))
            *umt_map_at(&floor->since, page) = floor->gaps.count;
}

/* Returns the earliest gap in which a span begins. */
static size_t count_spans(struct floor *floor, const struct umt_launch *launch)
{
    size_t earliest = floor->gaps.count;
    for (size_t i = 0; i < launch->page_count; i++) {
        const struct umt_page_use *use = &launch->pages[i];
        uint64_t *since = umt_map_find(&floor->since, use->page);
        uint64_t sectors = use->sectors[UMT_READ] + use->sectors[UMT_ATOMIC];
        if (!since)
            continue;
        if (sectors && *since < floor->gaps.count) {
            int level = (int)(LEVELS_PER_DOUBLING * log2((double)sectors));
            floor->gaps.items[*since].spans[UMT_MIN(level, LEVELS - 1)]++;
            earliest = UMT_MIN(earliest, *since);
        }
        *since = floor->gaps.count;
    }
    for (size_t i = earliest; i < floor->gaps.count; i++)
        for (int level = LEVELS - 2; level >= 0; level--)
            floor->gaps.items[i].spans[level] += floor->gaps.items[i].spans[level + 1];
    return earliest;
}

/* Keeps the shortest spans first. Returns how many do not fit. */
static uint64_t keep_spans(struct floor *floor, size_t earliest, int level)
{
    struct gap *gaps = floor->gaps.items;
    uint64_t room = floor->budget_pages, missed = 0, kept = 0;
    for (size_t i = floor->gaps.count; i-- > earliest;) {
        room = UMT_MIN(room, floor->budget_pages - gaps[i].held[level]);
        uint64_t fitting = UMT_MIN(room, gaps[i].spans[level]);
        missed += gaps[i].spans[level] - fitting;
        gaps[i].spans[level] = fitting;
        room -= fitting;
    }
    for (size_t i = earliest; i < floor->gaps.count; i++) {
        kept += gaps[i].spans[level];
        gaps[i].held[level] += kept;
        gaps[i].spans[level] = 0;
    }
    return missed;
}

static void add_launch(struct floor *floor, const struct umt_launch *launch)
{
    const char *kernel = floor->kernels.items[launch->kernel];
    if (!floor->gaps.count && (!strstr(kernel, floor->first_kernel) || floor->untimed-- > 0))
        return;
    umt_vec_push(&floor->gaps, (struct gap){0});
    size_t earliest = count_spans(floor, launch);
    for (int level = 0; level < LEVELS; level++)
        floor->crossed += (level_bytes(level) - level_bytes(level - 1)) *
                          (double)keep_spans(floor, earliest, level);
    if (strstr(kernel, floor->last_kernel)) {
        floor->result = floor->crossed;
        floor->ended = true;
    }
}

static void add_event(struct floor *floor, const struct umt_event *event)
{
    if (event->type == UMT_EVENT_KERNEL)
        umt_vec_push(&floor->kernels, umt_strdup(event->kernel.name));
    else if (event->type == UMT_EVENT_ALLOC && event->alloc.kind != UMT_MEMORY_HOST)
        write_range(floor, event->alloc.address, event->alloc.bytes, true);
    else if (event->type == UMT_EVENT_COPY)
        write_range(floor, event->copy.destination, event->copy.bytes, false);
    else if (event->type == UMT_EVENT_LAUNCH)
        add_launch(floor, &event->launch);
}

static bool read_recording(struct floor *floor, const char *path, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(path, err);
    if (!reader)
        return false;
    for (struct umt_event event; umt_reader_next(reader, &event);)
        add_event(floor, &event);
    const char *damage = umt_reader_damage(reader);
    if (damage)
        umt_error_set(err, "%s is incomplete: %s", path, damage);
    else if (!floor->ended)
        umt_error_set(err, "%s has no such launches; see `umtune show --by kernel`", path);
    umt_reader_close(reader);
    umt_vec_each (name, &floor->kernels)
        free(*name);
    umt_vec_free(&floor->kernels);
    umt_vec_free(&floor->gaps);
    umt_map_free(&floor->since);
    return !damage && floor->ended;
}

int main(int argc, char **argv)
{
    struct floor floor = {0};
    struct umt_error err;
    uint64_t budget;
    if (argc != 6 || !umt_size_parse(argv[2], &budget, NULL) ||
        !umt_count_parse(argv[4], &floor.untimed, NULL)) {
        fputs("usage: umtune-floor F.umt BUDGET FIRST SKIP LAST\n"
              "It counts from a launch of the kernel whose name holds FIRST, after SKIP of them,\n"
              "to the last launch of one whose name holds LAST. '' is any kernel.\n",
              stderr);
        return UMT_EXIT_USAGE;
    }
    floor.budget_pages = budget / UMT_PAGE_BYTES;
    floor.first_kernel = argv[3];
    floor.last_kernel = argv[5];
    if (!read_recording(&floor, argv[1], &err)) {
        fprintf(stderr, "umtune-floor: %s\n", err.message);
        return UMT_EXIT_FAILURE;
    }
    printf("{\"link_bytes\": %.0f}\n", floor.result);
    return UMT_EXIT_OK;
}

#include "tracker/allocations.h"

#include "support/numbers.h"

static struct umt_tracked_object *find_object(const struct umt_tracker *tracker, const char *name)
{
    size_t id;
    return umt_names_find(&tracker->object_names, name, &id) ? tracker->objects.items[id] : NULL;
}

static struct umt_tracked_object *add_object(struct umt_tracker *tracker, const char *name,
                                             const char *group, const char *site, const char *stack)
{
    size_t id = umt_names_intern(&tracker->object_names, name);
    struct umt_tracked_object *object = umt_calloc(1, sizeof *object);
    object->stated = (struct umt_object){(uint32_t)id, tracker->object_names.names[id],
                                         umt_strdup(group ? group : ""), site, stack};
    umt_vec_push(&tracker->objects, object);
    umt_timeline_add(tracker->timeline,
                     &(struct umt_event){UMT_EVENT_OBJECT, .object = object->stated});
    return object;
}

struct umt_tracked_object *umt_tracker_object(struct umt_tracker *tracker, const char *name,
                                              const char *group)
{
    struct umt_tracked_object *object = name ? find_object(tracker, name) : NULL;
    if (object)
        return object;
    const struct umt_site *site = umt_sites_here(tracker->sites);
    if (!name && (object = find_object(tracker, site->name)))
        return object;
    object = add_object(tracker, name ? name : site->name, group, site->place,
                        umt_sites_stack(tracker->sites));
    object->is_named = name != NULL;
    return object;
}

struct umt_allocation *umt_allocations_find(const struct umt_tracker *tracker, uint64_t address,
                                            uint64_t bytes)
{
    return umt_range_find(&tracker->live, address, bytes);
}

static uint64_t record_alloc(struct umt_tracker *tracker, const struct umt_allocation *allocation)
{
    struct umt_alloc alloc = {.id = tracker->allocation_count++,
                              .object = allocation->object->stated.id,
                              .kind = allocation->kind,
                              .device = allocation->device,
                              .address = allocation->address,
                              .bytes = allocation->bytes,
                              .host_bytes = allocation->host_bytes};
    allocation->object->allocations++;
    umt_timeline_add(tracker->timeline, &(struct umt_event){UMT_EVENT_ALLOC, .alloc = alloc});
    return alloc.id;
}

static void record_free(struct umt_tracker *tracker, uint64_t id)
{
    umt_timeline_add(tracker->timeline, &(struct umt_event){UMT_EVENT_FREE, .ref = {id}});
}

/* Any context may reach any allocation, through peer access or host memory. */
static void watch_everywhere(struct umt_tracker *tracker, const struct umt_allocation *allocation)
{
    umt_vec_each (context, &tracker->contexts) {
        if (!(*context)->counters ||
            tracker->cu->cuCtxPushCurrent((*context)->handle) != CUDA_SUCCESS)
            continue;
        CUcontext popped;
        umt_counters_watch((*context)->counters, allocation->address, allocation->bytes);
        tracker->cu->cuCtxPopCurrent(&popped);
    }
}

struct umt_allocation *umt_allocations_add(struct umt_tracker *tracker,
                                           const struct umt_allocation *allocation)
{
    struct umt_allocation *kept = umt_calloc(1, sizeof *kept);
    *kept = *allocation;
    kept->id = record_alloc(tracker, kept);
    umt_range_insert(&tracker->live, &kept->range, kept->address, kept->bytes, kept);
    tracker->live_bytes += kept->bytes;
    tracker->live_host_placed_bytes += kept->host_bytes;
    watch_everywhere(tracker, kept);
    return kept;
}

void umt_allocations_remove(struct umt_tracker *tracker, struct umt_allocation *allocation)
{
    umt_vec_each (part, &allocation->parts)
        record_free(tracker, part->id);
    record_free(tracker, allocation->id);
    umt_range_remove(&tracker->live, &allocation->range);
    tracker->live_bytes -= allocation->bytes;
    tracker->live_host_placed_bytes -= allocation->host_bytes;
    umt_vec_free(&allocation->parts);
    free(allocation);
}

/* The index of the first part that ends past an address. */
static size_t part_from(const struct umt_allocation *whole, uint64_t address)
{
    size_t low = 0, high = whole->parts.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct umt_part *part = &whole->parts.items[middle];
        if (part->address + part->bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The lowest that overlaps the range, or NULL. */
static struct umt_part *find_part(const struct umt_allocation *whole, uint64_t address,
                                  uint64_t bytes)
{
    size_t index = part_from(whole, address);
    struct umt_part *part = index < whole->parts.count ? &whole->parts.items[index] : NULL;
    return part && part->address < address + bytes ? part : NULL;
}

static void end_parts(struct umt_tracker *tracker, struct umt_allocation *whole, uint64_t address,
                      uint64_t bytes)
{
    for (const struct umt_part *part; (part = find_part(whole, address, bytes));) {
        record_free(tracker, part->id);
        umt_vec_remove(&whole->parts, (size_t)(part - whole->parts.items));
    }
}

static void add_part(struct umt_allocation *whole, struct umt_part part)
{
    umt_vec_insert(&whole->parts, part_from(whole, part.address), part);
}

/* Of the range, what lies in `whole`. */
static struct umt_part record_part(struct umt_tracker *tracker, const struct umt_allocation *whole,
                                   uint64_t address, uint64_t bytes,
                                   struct umt_tracked_object *object)
{
    uint64_t begin = UMT_MAX(address, whole->address);
    uint64_t end = UMT_MIN(address + bytes, whole->address + whole->bytes);
    struct umt_allocation part = {.address = begin,
                                  .bytes = end - begin,
                                  .kind = UMT_MEMORY_PART,
                                  .object = object,
                                  .device = whole->device};
    umt_vec_each (context, &tracker->contexts)
        if ((*context)->counters)
            umt_counters_keep_apart((*context)->counters, part.address, part.bytes);
    return (struct umt_part){record_alloc(tracker, &part), part.address, part.bytes, object};
}

bool umt_allocations_name_part(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                               const char *name, const char *group)
{
    struct umt_allocation *whole = umt_allocations_find(tracker, address, 1);
    if (!whole || !bytes || bytes > whole->address + whole->bytes - address)
        return false;
    end_parts(tracker, whole, address, bytes);
    struct umt_part part =
        record_part(tracker, whole, address, bytes, umt_tracker_object(tracker, name, group));
    part.block_of = NULL;
    add_part(whole, part);
    return true;
}

/* The allocation in the range that follows `last`, or with NULL the first. */
static struct umt_allocation *next_in(const struct umt_tracker *tracker,
                                      const struct umt_allocation *last, uint64_t address,
                                      uint64_t bytes)
{
    uint64_t from = last ? last->address + last->bytes : address, end = address + bytes;
    return from < end ? umt_allocations_find(tracker, from, end - from) : NULL;
}

void umt_blocks_add(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                    struct umt_tracked_object *object)
{
    for (struct umt_allocation *whole = NULL; (whole = next_in(tracker, whole, address, bytes));) {
        end_parts(tracker, whole, address, bytes);
        if (!whole->object->is_named)
            add_part(whole, record_part(tracker, whole, address, bytes, object));
    }
}

void umt_blocks_end(struct umt_tracker *tracker, uint64_t address, uint64_t bytes)
{
    for (struct umt_allocation *whole = NULL; (whole = next_in(tracker, whole, address, bytes));)
        end_parts(tracker, whole, address, bytes);
}

/* A part that is recorded again with no free between was renamed. */
void umt_blocks_rename(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                       const char *name, const char *group)
{
    struct umt_tracked_object *object = find_object(tracker, name);
    for (struct umt_allocation *whole = NULL; (whole = next_in(tracker, whole, address, bytes));) {
        struct umt_part *old = find_part(whole, address, bytes);
        const struct umt_tracked_object *was = old ? old->block_of : whole->object;
        if (whole->object->is_named || !was || was == object)
            continue;
        if (!object)
            object = add_object(tracker, name, group, was->stated.site, was->stated.stack);
        if (old)
            *old = record_part(tracker, whole, old->address, old->bytes, object);
        else
            add_part(whole, record_part(tracker, whole, address, bytes, object));
    }
}

#include "tracker/allocations.h"

struct umt_tracked_object *umt_tracker_object(struct umt_tracker *tracker, const char *name,
                                              const char *group)
{
    size_t id;
    if (name && umt_names_find(&tracker->object_names, name, &id))
        return tracker->objects.items[id];
    const struct umt_site *site = umt_sites_here(tracker->sites);
    id = umt_names_intern(&tracker->object_names, name ? name : site->name);
    if (id < tracker->objects.count)
        return tracker->objects.items[id];
    struct umt_tracked_object *object = umt_calloc(1, sizeof *object);
    object->stated = (struct umt_object){(uint32_t)id, tracker->object_names.names[id],
                                         umt_strdup(group ? group : ""), site->place,
                                         umt_sites_stack(tracker->sites)};
    umt_vec_push(&tracker->objects, object);
    umt_timeline_add(tracker->timeline,
                     &(struct umt_event){UMT_EVENT_OBJECT, .object = object->stated});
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
        if (!(*context)->counters)
            continue;
        CUcontext popped;
        tracker->cu->cuCtxPushCurrent((*context)->handle);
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

bool umt_allocations_name_part(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                               const char *name, const char *group)
{
    struct umt_allocation *whole = umt_allocations_find(tracker, address, 1);
    if (!whole || !bytes || bytes > whole->address + whole->bytes - address)
        return false;
    for (size_t i = whole->parts.count; i--;) {
        const struct umt_part *old = &whole->parts.items[i];
        if (old->address < address + bytes && address < old->address + old->bytes) {
            record_free(tracker, old->id);
            umt_vec_remove(&whole->parts, i);
        }
    }
    struct umt_allocation part = {.address = address,
                                  .bytes = bytes,
                                  .kind = UMT_MEMORY_PART,
                                  .object = umt_tracker_object(tracker, name, group),
                                  .device = whole->device};
    umt_vec_push(&whole->parts, (struct umt_part){record_alloc(tracker, &part), address, bytes});
    return true;
}

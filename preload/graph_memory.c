#include "preload/graph_memory.h"

#include <stdatomic.h>

#include "preload/budget.h"
#include "preload/devices.h"
#include "preload/graph_walk.h"
#include "preload/memory.h"
#include "preload/retired.h"

struct span {
    uint64_t address, bytes;
    CUdevice device;
    bool is_scratch; /* the graph frees all of it again */
};

struct graph_memory {
    CUcontext context;
    UMT_VEC(struct span) spans;
    struct umt_map balances; /* by address: a launch's allocations less its frees */
};

/* Guarded by the session's mutex. The last two are by address. */
static struct umt_map by_executable, objects, unfreed;
static _Atomic size_t executable_count;

void graph_memory_name(struct session *session, uint64_t address)
{
    umt_map_put_pointer(&objects, address, memory_next_object(session));
}

static struct umt_allocation *counted_at(struct session *session, uint64_t address)
{
    struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && allocation->graph_holders ? allocation : NULL;
}

/* Work that is under way may still use it, so its room comes back only after that. */
static void let_go(struct session *session, uint64_t address, CUcontext context)
{
    struct umt_allocation *allocation = counted_at(session, address);
    if (!allocation || --allocation->graph_holders)
        return;
    struct device *device = devices_get(session, allocation->device);
    struct umt_buffer *buffer = umt_calloc(1, sizeof *buffer);
    *buffer = (struct umt_buffer){UMT_BUFFER_GRAPH, .charged_bytes = allocation->charged_bytes};
    context = context ? context : session_primary(session, allocation->device);
    memory_untrack(session, allocation);
    umt_heap_charge(device->heap, (int64_t)buffer->charged_bytes);
    retired_add(session, device, buffer, NULL, context, NULL);
    retired_release_done(session, device, 0);
}

/* ---- Executables ---- */

struct search {
    const struct umt_driver *cu;
    struct graph_memory found;
};

static void find_node(void *context, CUgraphNode node, CUgraphNodeType type)
{
    struct search *search = context;
    CUDA_MEM_ALLOC_NODE_PARAMS wanted;
    CUdeviceptr freed;
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
        search->cu->cuGraphMemAllocNodeGetParams(node, &wanted) == CUDA_SUCCESS &&
        wanted.poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE && wanted.bytesize) {
        umt_vec_push(&search->found.spans, (struct span){wanted.dptr, wanted.bytesize,
                                                         .device = wanted.poolProps.location.id});
        ++*umt_map_at(&search->found.balances, wanted.dptr);
    }
    if (type == CU_GRAPH_NODE_TYPE_MEM_FREE &&
        search->cu->cuGraphMemFreeNodeGetParams(node, &freed) == CUDA_SUCCESS)
        --*umt_map_at(&search->found.balances, freed);
}

static int by_address(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void merge_overlaps(struct graph_memory *memory)
{
    umt_vec_sort(&memory->spans, by_address);
    size_t count = 0;
    umt_vec_each (span, &memory->spans) {
        struct span *last = count ? &memory->spans.items[count - 1] : NULL;
        span->is_scratch = !*umt_map_at(&memory->balances, span->address);
        if (last && span->address < last->address + last->bytes) {
            last->bytes = UMT_MAX(last->bytes, span->address + span->bytes - last->address);
            last->is_scratch &= span->is_scratch;
        } else {
            memory->spans.items[count++] = *span;
        }
    }
    memory->spans.count = count;
}

/* Graphs that run in turn share the memory that each frees again. Which will is not known, so all
 * of it counts; but a span is refused only if it would not fit even then. */
static uint64_t shareable_bytes(const struct span *wanted)
{
    uint64_t total = 0, largest = 0;
    for (size_t i = 0; i < by_executable.capacity; i++) {
        if (!by_executable.entries[i].used)
            continue;
        const struct graph_memory *other = (void *)(uintptr_t)by_executable.entries[i].value;
        uint64_t bytes = 0;
        umt_vec_each (span, &other->spans)
            bytes += span->is_scratch && span->device == wanted->device ? span->bytes : 0;
        total += bytes;
        largest = UMT_MAX(largest, bytes);
    }
    return wanted->is_scratch ? total : total - largest;
}

static bool hold(struct session *session, const struct span *span)
{
    struct umt_allocation *counted = counted_at(session, span->address);
    if (counted && counted->address + counted->bytes >= span->address + span->bytes) {
        counted->graph_holders++;
        return true;
    }
    if (umt_heap_room(devices_get(session, span->device)->heap) < (int64_t)span->bytes) {
        uint64_t shared_bytes = shareable_bytes(span);
        session_leave(session, CUDA_SUCCESS);
        bool has_room =
            budget_reserve_sharing(span->device, span->bytes, shared_bytes, "a graph's allocation");
        session_enter_anywhere();
        if (!has_room)
            return false;
        budget_unreserve(session, span->device, span->bytes);
    }
    memory_track(session,
                 (struct umt_allocation){.address = span->address,
                                         .bytes = span->bytes,
                                         .kind = UMT_MEMORY_MAPPED,
                                         .object = umt_map_pointer(&objects, span->address),
                                         .device = span->device,
                                         .charged_bytes = span->bytes,
                                         .graph_holders = 1});
    return true;
}

static void discard(struct session *session, struct graph_memory *memory)
{
    if (!memory)
        return;
    umt_vec_each (span, &memory->spans)
        let_go(session, span->address, memory->context);
    umt_vec_free(&memory->spans);
    umt_map_free(&memory->balances);
    free(memory);
}

bool graph_memory_count(CUgraph graph, struct graph_memory **memory)
{
    *memory = NULL;
    struct session *session = graph ? session_enter() : NULL;
    if (!session)
        return true;
    struct search search = {&session->cu,
                            {.context = session_owner(session, session->context->handle)}};
    struct graph_memory *found = &search.found;
    graph_walk(&session->cu, graph, find_node, &search);
    merge_overlaps(found);
    size_t held = 0;
    while (held < found->spans.count && hold(session, &found->spans.items[held]))
        held++;
    bool has_room = held == found->spans.count;
    found->spans.count = held;
    if (found->balances.count)
        *memory = memcpy(umt_calloc(1, sizeof *found), found, sizeof *found);
    if (!has_room) {
        discard(session, *memory);
        *memory = NULL;
    }
    session_leave(session, CUDA_SUCCESS);
    return has_room;
}

static void replace(struct session *session, uint64_t executable, struct graph_memory *memory)
{
    discard(session, umt_map_pointer(&by_executable, executable));
    if (memory)
        umt_map_put_pointer(&by_executable, executable, memory);
    else
        umt_map_remove(&by_executable, executable);
    executable_count = by_executable.count;
}

void graph_memory_keep(struct graph_memory *memory, CUgraphExec executable)
{
    struct session *session = memory || executable_count ? session_enter_if_started() : NULL;
    if (!session)
        return;
    if (executable)
        replace(session, (uintptr_t)executable, memory);
    else
        discard(session, memory);
    session_leave(session, CUDA_SUCCESS);
}

void graph_memory_forget_context(struct session *session, CUcontext context)
{
    UMT_VEC(uint64_t) ending = {0};
    for (size_t i = 0; i < by_executable.capacity; i++) {
        const struct umt_map_entry *entry = &by_executable.entries[i];
        if (entry->used && ((struct graph_memory *)(uintptr_t)entry->value)->context == context)
            umt_vec_push(&ending, entry->key);
    }
    umt_vec_each (executable, &ending)
        replace(session, *executable, NULL);
    umt_vec_free(&ending);
}

/* ---- Allocations that outlive a launch ---- */

bool graph_memory_is_unfreed(struct session *session, uint64_t address)
{
    return umt_map_find(&unfreed, address) && counted_at(session, address);
}

static void note_allocated(struct session *session, uint64_t address)
{
    struct umt_allocation *counted = counted_at(session, address);
    if (counted && !(*umt_map_at(&unfreed, address))++)
        counted->graph_holders++;
}

static void note_freed(struct session *session, uint64_t address)
{
    if (!umt_map_find(&unfreed, address))
        return;
    umt_map_remove(&unfreed, address);
    let_go(session, address,
           session->context ? session_owner(session, session->context->handle) : NULL);
}

CUresult graph_memory_launched(CUgraphExec executable, CUresult result)
{
    struct session *session =
        result == CUDA_SUCCESS && executable_count ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    const struct graph_memory *memory = umt_map_pointer(&by_executable, (uintptr_t)executable);
    for (size_t i = 0; memory && i < memory->balances.capacity; i++) {
        const struct umt_map_entry *entry = &memory->balances.entries[i];
        if (entry->used && (int64_t)entry->value > 0)
            note_allocated(session, entry->key);
        else if (entry->used && entry->value)
            note_freed(session, entry->key);
    }
    return session_leave(session, result);
}

CUresult graph_memory_freed(uint64_t address, CUresult result)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    note_freed(session, address);
    return session_leave(session, result);
}

#include "preload/lock.h"

#include "preload/hooks.h"
#include "preload/session.h"
#include "ptxrewrite/image.h"

/* CU_MEM_ALLOCATION_TYPE_MANAGED, which headers before CUDA 13 lack. */
enum { MANAGED_ALLOCATION_TYPE = 2 };

static CUresult refuse(const char *what)
{
    char *text = umt_format("UMTUNE_NO_MANAGED is set, so umtune refused %s; use cudaMalloc or "
                            "cudaMallocManaged, or a machine that allows managed memory",
                            what);
    session_say("%s", text);
    struct session *session = session_enter_anywhere();
    if (session) {
        struct umt_event event = {UMT_EVENT_MANAGED_REFUSAL, .message = {text}};
        umt_timeline_add(session->tracker.timeline, &event);
        session_leave(session, CUDA_SUCCESS);
    }
    free(text);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* 0, for any, unless all cards are alike. */
static unsigned only_compute_capability(void)
{
    struct session *session = session_enter_anywhere();
    if (!session)
        return 0;
    unsigned capability = session->tracker.cards_differ ? 0 : session->tracker.compute_capability;
    session_leave(session, CUDA_SUCCESS);
    return capability;
}

bool lock_refuses_image(const void *image, size_t size)
{
    struct umt_error why;
    if (!umt_managed_locked() || !image ||
        umt_image_managed(image, size, only_compute_capability(), &why) == UMT_MANAGED_ABSENT)
        return false;
    umt_error_set(&why, "a module (%s)", why.message);
    refuse(why.message);
    return true;
}

static bool is_forbidden(CUmemAllocationType type)
{
    return (int)type == MANAGED_ALLOCATION_TYPE && umt_managed_locked();
}

/* umtune may stand in for a pool only if that holds plain device memory. */
static CUresult note_pool(CUresult result, const CUmemoryPool *pool,
                          const CUmemPoolProps *properties)
{
    struct session *session =
        result == CUDA_SUCCESS && properties ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    *umt_map_at(&session->pool_kinds, (uintptr_t)*pool) =
        (int)properties->allocType == MANAGED_ALLOCATION_TYPE      ? UMT_MEMORY_MANAGED
        : properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ? UMT_MEMORY_HOST
        : properties->handleTypes                                  ? UMT_MEMORY_MAPPED
                                                                   : UMT_MEMORY_DEVICE;
    return session_leave(session, result);
}

static CUresult find_pool(CUresult (*real)(CUmemoryPool *, CUmemLocation *, CUmemAllocationType),
                          CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    if (is_forbidden(type))
        return refuse("a managed pool");
    CUmemPoolProps properties = {.allocType = type};
    if (location)
        properties.location = *location;
    return note_pool(real(pool, location, type), pool, &properties);
}

HOOK(pool_create, "cuMemPoolCreate", "", 11020,
     (CUmemoryPool * pool, const CUmemPoolProps *properties), (pool, properties))
{
    return properties && is_forbidden(properties->allocType)
               ? refuse("a managed pool")
               : note_pool(real(pool, properties), pool, properties);
}

HOOK(get_default_pool, "cuMemGetDefaultMemPool", "", 13000,
     (CUmemoryPool * pool, CUmemLocation *location, CUmemAllocationType type),
     (pool, location, type))
{
    return find_pool(real, pool, location, type);
}

HOOK(get_pool, "cuMemGetMemPool", "", 13000,
     (CUmemoryPool * pool, CUmemLocation *location, CUmemAllocationType type),
     (pool, location, type))
{
    return find_pool(real, pool, location, type);
}

HOOK(set_pool, "cuMemSetMemPool", "", 13000,
     (CUmemLocation * location, CUmemAllocationType type, CUmemoryPool pool),
     (location, type, pool))
{
    return is_forbidden(type) ? refuse("a managed pool") : real(location, type, pool);
}

HOOK(mem_create, "cuMemCreate", "", 10020,
     (CUmemGenericAllocationHandle * handle, size_t bytes, const CUmemAllocationProp *properties,
      unsigned long long flags),
     (handle, bytes, properties, flags))
{
    return properties && is_forbidden(properties->type) ? refuse("a managed mapping")
                                                        : real(handle, bytes, properties, flags);
}

HOOK(add_alloc_node, "cuGraphAddMemAllocNode", "", 11040,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
      CUDA_MEM_ALLOC_NODE_PARAMS *parameters),
     (node, graph, after, count, parameters))
{
    return parameters && is_forbidden(parameters->poolProps.allocType)
               ? refuse("a managed graph node")
               : real(node, graph, after, count, parameters);
}

static bool is_forbidden_node(const CUgraphNodeParams *parameters)
{
    return parameters && parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
           is_forbidden(parameters->alloc.poolProps.allocType);
}

HOOK(add_node, "cuGraphAddNode", "", 12020,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
      CUgraphNodeParams *parameters),
     (node, graph, after, count, parameters))
{
    return is_forbidden_node(parameters) ? refuse("a managed graph node")
                                         : real(node, graph, after, count, parameters);
}

HOOK(add_node_v2, "cuGraphAddNode", "_v2", 12030,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, const void *edges, size_t count,
      CUgraphNodeParams *parameters),
     (node, graph, after, edges, count, parameters))
{
    return is_forbidden_node(parameters) ? refuse("a managed graph node")
                                         : real(node, graph, after, edges, count, parameters);
}

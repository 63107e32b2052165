#include "preload/no_managed.h"

#include "preload/say.h"
#include "preload/session.h"
#include "ptxrewrite/image.h"

static void refuse(const char *what)
{
    char *text = umt_format("UMTUNE_NO_MANAGED is set, so umtune refused %s; use cudaMalloc or "
                            "cudaMallocManaged, or a machine that allows managed memory",
                            what);
    say("%s", text);
    struct session *session = session_enter_anywhere();
    if (session) {
        struct umt_event event = {UMT_EVENT_MANAGED_REFUSAL, .message = {text}};
        umt_timeline_add(session->tracker.timeline, &event);
        session_leave(session, CUDA_SUCCESS);
    }
    free(text);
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

bool no_managed_refuses_image(const void *image, size_t size)
{
    struct umt_error why;
    if (!umt_managed_forbidden() || !image ||
        umt_image_managed(image, size, only_compute_capability(), &why) == UMT_MANAGED_ABSENT)
        return false;
    umt_error_set(&why, "a module (%s)", why.message);
    refuse(why.message);
    return true;
}

bool no_managed_refuses_type(CUmemAllocationType type, const char *what)
{
    bool is_refused = (int)type == MANAGED_ALLOCATION_TYPE && umt_managed_forbidden();
    if (is_refused)
        refuse(what);
    return is_refused;
}

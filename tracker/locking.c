#include "tracker/locking.h"

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct umt_context *keep_current(const struct umt_tracker *tracker)
{
    struct umt_context *current = *tracker->current;
    if (current)
        current->unlocked_users++;
    return current;
}

static void restore_current(const struct umt_tracker *tracker, struct umt_context *current)
{
    *tracker->current = current;
    if (current && --current->unlocked_users == 0)
        pthread_cond_broadcast(&changed);
}

struct umt_context *umt_tracker_unlock(struct umt_tracker *tracker)
{
    struct umt_context *current = keep_current(tracker);
    umt_mutex_unlock(tracker->mutex);
    return current;
}

void umt_tracker_relock(struct umt_tracker *tracker, struct umt_context *current)
{
    umt_mutex_lock(tracker->mutex);
    restore_current(tracker, current);
}

void umt_tracker_await_change(struct umt_tracker *tracker)
{
    pthread_cond_wait(&changed, &tracker->mutex->mutex);
}

bool umt_claim_must_wait(const struct umt_tracker *tracker, const struct umt_claim *claim)
{
    for (const struct umt_claim *earlier = tracker->claims; earlier && earlier != claim;
         earlier = earlier->next)
        if (earlier->key == claim->key)
            return true;
    return false;
}

/* What points to the claim, or with NULL the list's end. */
static struct umt_claim **link_to(struct umt_tracker *tracker, const struct umt_claim *claim)
{
    struct umt_claim **link = &tracker->claims;
    while (*link != claim)
        link = &(*link)->next;
    return link;
}

void umt_claim_take(struct umt_tracker *tracker, struct umt_claim *claim)
{
    if (!claim->key)
        return;
    *link_to(tracker, NULL) = claim;
    struct umt_context *current = keep_current(tracker);
    while (umt_claim_must_wait(tracker, claim))
        umt_tracker_await_change(tracker);
    restore_current(tracker, current);
}

void umt_claim_release(struct umt_tracker *tracker, struct umt_claim *claim)
{
    if (!claim->key)
        return;
    *link_to(tracker, claim) = claim->next;
    pthread_cond_broadcast(&changed);
}

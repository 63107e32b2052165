/* policy.h: every decision about where data lie, for one GPU, as one function from events to
 * actions. The runtime executes the actions and the model prices them, so they cannot disagree.
 * It calls no driver and reads no clock. docs/moving.md says how moves are chosen.
 *
 * A region is a range of addresses: one large allocation, or a block that small ones share. It is
 * made of chunks, each of which lies on the device or on the host. */
#pragma once

#include "plans/advice.h"
#include "plans/launch.h"

#define UMT_MAX_CHUNK_BYTES (128 * UMT_MIB)

enum umt_policy_event_type {
    UMT_ON_ALLOCATE, /* allocation, subject, address */
    UMT_ON_FREE,     /* allocation */
    UMT_ON_CHARGE,   /* change_bytes: device memory that is not the policy's came or went */
    UMT_ON_LAUNCH,   /* launch: it is about to be submitted */
    UMT_ON_TIME,     /* measurement, seconds: what UMT_DO_MEASURE asked for; 0 if that failed */
    UMT_ON_QUIET,    /* the quiet point that UMT_DO_WAIT asked for has come */
    /* The next two are at a quiet point too. */
    UMT_ON_ROOM,  /* bytes: so much of the budget is needed for memory that cannot move */
    UMT_ON_FETCH, /* allocation, offset, bytes: the range is needed on the device */
    UMT_ON_HOLD,  /* allocation, offset, bytes: the range must stay where it is */
    UMT_ON_UNHOLD,
    UMT_ON_FAILED, /* region, chunk: it could not be put where an action said */
};

struct umt_policy_event {
    enum umt_policy_event_type type;
    uint64_t allocation; /* the caller's number for it; one that is not live is ignored */
    const struct umt_subject *subject; /* its strings must last */
    uint64_t address;                  /* for advice alone */
    uint64_t offset, bytes;
    int64_t change_bytes;
    const struct umt_policy_launch *launch;
    uint64_t measurement;
    double seconds;
    uint32_t region, chunk;
};

enum umt_action_type {
    UMT_DO_PLACE,   /* region, chunk, offset, bytes, on_device: the next chunk of a new region */
    UMT_DO_ASSIGN,  /* region, offset, is_exported: where the allocation lies */
    UMT_DO_REFUSE,  /* the allocation is exported, and the budget cannot hold it */
    UMT_DO_RELEASE, /* region: it is unused, and its number may come again */
    UMT_DO_ADVISE,  /* advice */
    UMT_DO_WAIT,    /* moves may pay: bring about a quiet point before this launch */
    /* region, chunk, offset, bytes, on_device. In their order, moves keep to the budget. Where
     * memory pages on demand they are prefetches, come with the launch, and have `address`. */
    UMT_DO_MOVE,
    UMT_DO_MEASURE, /* measurement: time this launch. Only the last one before it counts. */
};

struct umt_action {
    enum umt_action_type type;
    uint32_t region, chunk;
    uint64_t address, offset, bytes;
    bool on_device, is_exported;
    const char *name; /* of a chunk's region */
    uint64_t measurement;
    struct umt_advice advice; /* its subject lasts until the next event */
};
typedef UMT_VEC(struct umt_action) umt_actions;

struct umt_policy_options {
    const struct umt_plan *plan; /* must last */
    enum umt_backend backend;
    uint64_t budget_bytes;
    uint64_t alignment;           /* of small allocations */
    double link_bytes_per_second; /* 0: that of PCIe 5 */
};

struct umt_policy_state;

struct umt_policy_state *umt_policy_create(const struct umt_policy_options *options);
void umt_policy_destroy(struct umt_policy_state *state);

/* Replaces `actions` with what the event calls for. */
void umt_policy_step(struct umt_policy_state *state, const struct umt_policy_event *event,
                     umt_actions *actions);

/* What lies on the device, with what was charged. */
uint64_t umt_policy_device_bytes(const struct umt_policy_state *state);
/* False while launches cannot lead to an action, so that the caller need not describe them. */
bool umt_policy_wants_launches(const struct umt_policy_state *state);
/* Whether a graph with these uses is better launched node by node, so that data move inside it. */
bool umt_policy_wants_split(const struct umt_policy_state *state, const struct umt_use *uses,
                            size_t count);
/* How long the last launch may well run, as its data lie now. */
double umt_policy_launch_seconds(const struct umt_policy_state *state);
/* The name of the allocation that holds this address, if the plan advises on it; else NULL. */
const char *umt_policy_advised(const struct umt_policy_state *state, uint64_t address);

/* plan.h: which policy each object, or range of one, gets. docs/plans.md gives the text format.
 * A zeroed plan is valid, and gives every byte UMT_POLICY_NONE. It owns its strings. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "support/error.h"
#include "support/vec.h"

enum umt_backend { UMT_BACKEND_UNSET, UMT_BACKEND_PINNED, UMT_BACKEND_MANAGED };

enum umt_policy {
    UMT_POLICY_NONE,
    UMT_POLICY_HOST,
    UMT_POLICY_DEVICE,
    UMT_POLICY_ACCESSED_BY,
    UMT_POLICY_PREFER_HOST,
    UMT_POLICY_READ_MOSTLY,
    UMT_POLICY_PREFETCH,
    UMT_POLICY_COUNT,
};

enum umt_range_unit { UMT_RANGE_WHOLE, UMT_RANGE_BYTES, UMT_RANGE_SHARE };

/* For each byte, the first rule that matches wins. `device` rules stand hottest first. */
struct umt_rule {
    enum umt_policy policy;
    char *pattern; /* a shell glob; umt_pattern_literal quotes a name */
    bool is_group;
    uint64_t nth; /* the object's nth allocation, from 1; 0: all */
    enum umt_range_unit unit;
    double begin, end; /* bytes, or shares from 0 to 1 */
    uint64_t
        live_bytes; /* `device`: the most that it and the rules above hold at once; 0: unknown */
    char *reason;   /* may be NULL */
};

/* A pattern, and what it stands for or with. */
struct umt_pair {
    char *pattern, *value;
};

struct umt_plan {
    enum umt_backend backend;
    uint64_t budget_bytes, peak_bytes; /* 0: unknown */
    uint64_t
        device_bytes; /* the most `device` bytes that live at once, which `none` may not take */
    UMT_VEC(struct umt_rule) rules;
    UMT_VEC(struct umt_pair) groups; /* objects, and their group; outranks umtune.h */
    UMT_VEC(struct umt_pair) uses;   /* objects, and a kernel that uses them */
    UMT_VEC(char *) wrappers;        /* functions to skip in naming a call site */
    UMT_VEC(char *) exported;        /* objects shared through CUDA IPC: plain device memory */
};

/* One allocation, as rules see it. */
struct umt_subject {
    const char *name, *group; /* the group as umt_plan_group gives it */
    uint64_t nth, bytes;
};

/* A stretch of an allocation under one rule. */
struct umt_span {
    uint64_t offset, bytes;
    enum umt_policy policy;
    const struct umt_rule *rule; /* NULL if none matched */
};
typedef UMT_VEC(struct umt_span) umt_spans;

bool umt_plan_read(struct umt_plan *plan, const char *path, struct umt_error *err);
void umt_plan_print(const struct umt_plan *plan, FILE *out);
void umt_plan_free(struct umt_plan *plan);

/* Appends the rules of `base` or `adv1` to `adv10`. */
bool umt_plan_add_config(struct umt_plan *plan, const char *name, struct umt_error *err);
/* The plan's group for an object, else `declared` unless NULL or empty, else "other". */
const char *umt_plan_group(const struct umt_plan *plan, const char *name, const char *declared);
/* Replaces `spans` with ascending ones that cover the allocation, cut at 2 MiB blocks. */
void umt_plan_spans(const struct umt_plan *plan, const struct umt_subject *subject,
                    umt_spans *spans);

const char *umt_policy_name(enum umt_policy policy);
const char *umt_backend_name(enum umt_backend backend);
/* A pattern that matches this name alone, for the caller to free. */
char *umt_pattern_literal(const char *name);

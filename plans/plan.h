/* plan.h: which policy each object, or range of one, gets. docs/plans.md gives the text format.
 * A zeroed plan is valid, and gives every byte UMT_POLICY_NONE. It owns its strings. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "plans/backend.h"
#include "plans/pattern_index.h"
#include "support/error.h"
#include "support/vec.h"

#define UMT_PLAN_FORMAT 1
#define UMT_MOST_CROSSINGS 1000000
#define UMT_GROUP_PREFIX "group:"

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
    /* `device`: the most that it and the rules above hold at once; 0: unknown */
    uint64_t live_bytes;
    char *reason; /* may be NULL */
    /* The first allocation that it matched when tuned, to tell how the input grew; 0: unknown */
    uint64_t first_bytes;
};

/* A pattern, and what it stands for or with. */
struct umt_pair {
    char *pattern, *value;
};

/* What a kernel loses with an object on the host, as a multiple of copying that object once: 1 if
 * it reads all of it once, far more if it reuses it, near 0 if it touches little. */
struct umt_reuse_line {
    char *pattern, *kernel;
    double crossings;
};

struct umt_plan {
    enum umt_backend backend;
    uint64_t budget_bytes, peak_bytes; /* 0: unknown */
    char *command;                     /* whose peak that is; may be NULL */
    /* The most `device` and exported bytes that live at once, which `none` may not take. */
    uint64_t device_bytes;
    UMT_VEC(struct umt_rule) rules;
    UMT_VEC(struct umt_pair) groups; /* objects, and their group; outranks umtune.h */
    UMT_VEC(struct umt_pair) uses;   /* objects, and a kernel that uses them */
    UMT_VEC(struct umt_reuse_line) reuses;
    UMT_VEC(char *) wrappers; /* functions to skip in naming a call site */
    UMT_VEC(char *) exported; /* objects shared through CUDA IPC: plain device memory */
    /* Of `groups`, `exported` and the kernels of `reuses`, which grow only through the functions
     * below. */
    struct umt_pattern_index group_index, exported_index, reuse_index;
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

/* Readers add to what the plan holds. After a failure it may hold a part, and must be freed. */
bool umt_plan_read(struct umt_plan *plan, const char *path, struct umt_error *err);
/* `origin` names the text in messages. */
bool umt_plan_parse(struct umt_plan *plan, const char *text, size_t length, const char *origin,
                    struct umt_error *err);
/* Lines of PATTERN GROUP. */
bool umt_plan_read_groups(struct umt_plan *plan, const char *path, struct umt_error *err);
/* PATTERN=POLICY or group:PATTERN=POLICY. */
bool umt_plan_add_policy(struct umt_plan *plan, const char *text, struct umt_error *err);
void umt_plan_print(const struct umt_plan *plan, FILE *out);
/* Adds copies of the rules and lists of `from`, and takes those of its figures that are known. */
void umt_plan_append(struct umt_plan *plan, const struct umt_plan *from);
/* The rule as a plan spells it, without figures, reason or newline. Returns its columns. */
int umt_rule_print(const struct umt_rule *rule, FILE *out);
void umt_plan_free(struct umt_plan *plan);

/* These three take over their strings. */
void umt_plan_add_group(struct umt_plan *plan, char *pattern, char *group);
void umt_plan_add_exported(struct umt_plan *plan, char *pattern);
void umt_plan_add_reuse(struct umt_plan *plan, struct umt_reuse_line line);
/* Those of the first line that matches; negative if none does. */
double umt_plan_crossings(const struct umt_plan *plan, const char *kernel, const char *object);
/* Appends the rules of `base` or `adv1` to `adv10`. */
bool umt_plan_add_config(struct umt_plan *plan, const char *name, struct umt_error *err);
/* The configurations' names, by index; NULL past the last. */
const char *umt_config_name(size_t index);
/* The plan's group for an object, else `declared` unless NULL or empty, else "other". */
const char *umt_plan_group(const struct umt_plan *plan, const char *name, const char *declared);
/* An index of the plan's rules as they are now, for the caller to free. */
struct umt_pattern_index umt_plan_index(const struct umt_plan *plan);
/* The numbers of the rules that may speak of this allocation, ascending, until the next call. */
const umt_positions *umt_rules_to_try(struct umt_pattern_index *rules,
                                      const struct umt_subject *subject);
/* Sets `matched`, by rule, for each that speaks of this allocation. */
void umt_plan_mark_matches(const struct umt_plan *plan, struct umt_pattern_index *rules,
                           const struct umt_subject *subject, bool *matched);
/* Whether any rule speaks of this allocation. */
bool umt_plan_names(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject);
/* Replaces `spans` with ascending ones that cover the allocation, cut at 2 MiB blocks. */
void umt_plan_spans(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject, umt_spans *spans);

/* Whether the rule speaks of this allocation, whatever its range. */
bool umt_rule_matches(const struct umt_rule *rule, const struct umt_subject *subject);
bool umt_plan_exports(const struct umt_plan *plan, const char *name);

const char *umt_policy_name(enum umt_policy policy);
/* A pattern that matches this name alone, for the caller to free. */
char *umt_pattern_literal(const char *name);
/* A shell glob. It also matches its own spelling, so "operator new[]" needs no quoting. */
bool umt_pattern_matches(const char *pattern, const char *name);

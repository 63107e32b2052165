/* backend.h: the back ends, and what tells them apart. Callers ask for a property; only parsing
 * and defaults name a back end. hints/ and model/ each index a table of operations by this enum. */
#pragma once

#include <stdbool.h>

enum umt_backend {
    UMT_BACKEND_UNSET,
    UMT_BACKEND_PINNED,
    UMT_BACKEND_MANAGED,
    UMT_BACKEND_MOVING,
    UMT_BACKEND_COUNT,
};

/* The names in the enum's order, for a command's usage. */
#define UMT_BACKEND_CHOICES "pinned|managed|moving"

struct umt_backend_traits {
    const char *name;
    const char *without_plan; /* what it does where no rule speaks, in a few words */
    /* It asks for Unified Memory, which pages on demand and takes advice. UMTUNE_NO_MANAGED
     * forbids it. */
    bool needs_managed_memory;
    /* umtune itself keeps to the budget, and knows what lies where. Otherwise only ballast does. */
    bool has_hard_budget;
    /* `device` rules set room aside, so a plan without sizes needs a first run to find them. */
    bool needs_sizes;
    bool follows_launches;    /* it acts before launches and copies, so their hooks must run */
    bool moves_data;          /* umtune copies data itself: h2d_bytes and d2h_bytes are its own */
    bool is_tuned_by_default; /* `tune` and `report` try it when no back end is named */
};

/* All false, with the name "", for UMT_BACKEND_UNSET. */
const struct umt_backend_traits *umt_backend_traits(enum umt_backend backend);
const char *umt_backend_name(enum umt_backend backend);
/* UMT_BACKEND_UNSET if there is none of that name. */
enum umt_backend umt_backend_named(const char *name);

#define umt_each_backend(backend)                                                         \
    for (enum umt_backend backend = UMT_BACKEND_UNSET + 1; (backend) < UMT_BACKEND_COUNT; \
         (backend)++)

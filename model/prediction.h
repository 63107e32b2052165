/* prediction.h: what is asked of the model, and what it answers. Nothing here is measured. */
#pragma once

#include "model/machine.h"
#include "support/map.h"

/* What untraced kernels are taken to do. */
enum umt_guess {
    UMT_GUESS_LIKELY,
    UMT_GUESS_LEAST, /* traffic */
    UMT_GUESS_MOST,
    /* As much, but spread from each pointer to the end of its allocation, while the policy expects
     * it where it always does. Think of a submatrix. Unified Memory takes it as the one before. */
    UMT_GUESS_FURTHEST,
    UMT_GUESSES,
};

struct umt_scenario {
    const struct umt_trace *trace;
    const struct umt_machine *machine;
    enum umt_backend backend;
    uint64_t budget_bytes;      /* for a GPU */
    struct umt_pcie_maps *maps; /* that the replay marks; usually NULL */
    enum umt_guess guess;
    double enough_seconds; /* unless 0, a run that has taken longer does no more work */
};

struct umt_cost {
    double faults, cpu_faults, evictions;
    double h2d_bytes, d2h_bytes, remote_bytes;
    double refetched_bytes; /* of h2d_bytes: evicted earlier, and needed again */
    double bounced_bytes;   /* of h2d_bytes: taken by the CPU earlier, and needed again */
    double seconds;         /* an object's or group's: the stalls that it causes */
};

/* Why an object's pages move as they do. */
struct umt_cause {
    uint32_t kernel;   /* the one that fetches most of them again, if `lead_bytes` is above 0 */
    double lead_bytes; /* its lead in a running vote */
    uint64_t bounces;  /* operations that took pages back from the CPU */
    const void *last_bounce;
    bool silenced; /* the plan replaced the program's own advice */
};

/* A zeroed one may be freed. */
struct umt_prediction {
    struct umt_scenario scenario;
    struct umt_cost total;                       /* its seconds are those of the whole run */
    struct umt_cost *objects, *groups, *kernels; /* by the trace's numbers */
    struct umt_cause *causes;                    /* by object */
    UMT_VEC(struct umt_cost) timeline;    /* the total so far, at up to 128 points of the run */
    double elapsed_seconds;               /* with GPU work outstanding, or held by umtune */
    double elapsed_by_guess[UMT_GUESSES]; /* all equal, unless some kernel is untraced */
    uint64_t device_peak_bytes;
    bool prefetches_too_much; /* some launch has more prefetched than the budget holds */
};

/* The two ends of `elapsed_by_guess`. */
double umt_least_elapsed_seconds(const struct umt_prediction *prediction);
double umt_most_elapsed_seconds(const struct umt_prediction *prediction);
/* How many times as long it takes as the other, under the guess that is worst for it. */
double umt_worst_ratio(const struct umt_prediction *prediction, const struct umt_prediction *other);
/* What the reader must know of a prediction, in sentences. The caller frees them. */
struct umt_names umt_prediction_notes(const struct umt_prediction *prediction);
void umt_prediction_free(struct umt_prediction *prediction);

/* condense.h: turn the addresses of a recording into the uses of the trace's last operation. */
#pragma once

#include "model/trace/operations.h"
#include "recording/live.h"

struct umt_condenser {
    struct umt_trace *trace;
    struct umt_live live; /* with the trace's numbers for ids, here and in a launch's `pointed` */
    umt_stretches pieces;
    /* Launches that others may repeat: an operation's index + 1. The owner empties it whenever an
     * allocation begins or ends. */
    struct umt_map launches;
};

void umt_condense_launch(struct umt_condenser *condenser, const struct umt_launch *launch);
/* One pass over a range, as by a copy. What lies past the first allocation is left out. */
void umt_condense_range(struct umt_condenser *condenser, uint64_t address, uint64_t bytes,
                        enum umt_access_kind kind);
/* A row of an imported log, whose order is kept. */
void umt_condense_row(struct umt_condenser *condenser, const struct umt_access *row);

/* holds.h: keeps a range of the program's memory where it is, for those who reach it otherwise than
 * through its addresses: other processes, network cards and a graph's copies. */
#pragma once

#include "preload/session.h"

struct hold {
    struct umt_heap *heap;
    struct umt_policy_event event;
};
typedef UMT_VEC(struct hold) hold_list;

/* Until `holds` are undone, or if that is NULL, while its memory lives. Both need the mutex. */
void holds_add(struct session *session, uint64_t address, uint64_t bytes, hold_list *holds);
void holds_undo(hold_list *holds);

/* Brings a range to the device, if the budget can hold it. False if no quiet point came. It takes
 * the mutex itself. */
bool holds_fetch(uint64_t address, uint64_t bytes);

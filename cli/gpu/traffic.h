/* traffic.h: the argument of the kernel that `calibrate` times. */
#pragma once

#include <stdint.h>

#define UMT_TRAFFIC_KERNEL "umt_traffic"

enum umt_traffic_kind {
    UMT_TRAFFIC_READ,
    UMT_TRAFFIC_WRITE,
    UMT_TRAFFIC_UPDATE,
    UMT_TRAFFIC_ATOMIC,
    UMT_TRAFFIC_CHAIN, /* reads whose addresses depend on the one before */
};

/* Each thread makes `steps` accesses of 4 bytes: a block to one line after another, or each thread
 * to words of its own, at random. */
struct umt_traffic_args {
    uint64_t address, bytes; /* a power of 2 */
    uint64_t first;          /* where this launch goes on, so that no cache knows its words */
    uint32_t steps, kind, scattered;
};

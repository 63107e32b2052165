/* mover.h: moves a batch of chunks between the device and the host, at a quiet point.
 *
 * Copies go through aliases, on a stream for each direction, so the link runs both ways while the
 * CPU remaps the program's addresses. A chunk that hashes as it did on arrival leaves for free. */
#pragma once

#include "hints/mapping.h"
#include "plans/policy.h"

struct umt_move {
    struct umt_mapping *mapping;
    struct umt_mapped_chunk *chunk;
    bool inward;
    uint64_t dead_blocks; /* a bit for each UMT_BLOCK_BYTES whose contents need not be kept */
    /* Results. */
    bool is_done;
    uint64_t copied_bytes;
    bool met_full_device; /* though the budget had room */
};

/* The bits of all a chunk's blocks. */
static inline uint64_t umt_all_blocks(uint64_t bytes)
{
    return UINT64_MAX >> (64 - bytes / UMT_BLOCK_BYTES);
}
_Static_assert(UMT_MAX_CHUNK_BYTES <= 64 * UMT_BLOCK_BYTES, "a bit for each block");

struct umt_mover;

/* It belongs to the current context. Loading its kernel may wait for the GPU. */
struct umt_mover *umt_mover_create(struct umt_handle_source *source, struct umt_error *err);
CUcontext umt_mover_context(const struct umt_mover *mover);
void umt_mover_destroy(struct umt_mover *mover);

/* Takes no more than `room_bytes` of device memory beyond what it frees. A move for which there is
 * no memory is left undone. False means that the driver failed halfway, and that data are lost. */
bool umt_mover_run(struct umt_mover *mover, struct umt_move *moves, size_t count,
                   int64_t room_bytes, struct umt_error *err);

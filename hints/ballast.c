#include "hints/ballast.h"

#include "support/size.h"
#include "support/vec.h"

/* The driver counts as free a little that it never hands out. */
#define UNOBTAINABLE_BYTES (64 * UMT_MIB)

struct umt_ballast {
    const struct umt_driver *cu;
    UMT_VEC(CUdeviceptr) pieces;
    uint64_t bytes;
};

static bool find_excess(const struct umt_driver *cu, uint64_t leave_bytes, uint64_t *excess,
                        struct umt_error *err)
{
    size_t free_bytes, total_bytes;
    if (!umt_driver_check(cu, cu->cuMemGetInfo(&free_bytes, &total_bytes),
                          "find the GPU's free memory", err))
        return false;
    *excess = umt_round_down(free_bytes - UMT_MIN(leave_bytes, free_bytes), UMT_BLOCK_BYTES);
    return true;
}

/* As when the ranks of a job take their ballast at the same moment. */
static bool leaves_too_little(const struct umt_driver *cu, uint64_t leave_bytes)
{
    size_t free_bytes, total_bytes;
    return cu->cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS &&
           free_bytes + UMT_BLOCK_BYTES < leave_bytes;
}

/* Asks again after each piece, since page tables and other processes take memory too. */
static bool fill(struct umt_ballast *ballast, uint64_t leave_bytes, struct umt_error *err)
{
    const struct umt_driver *cu = ballast->cu;
    uint64_t excess, piece_limit = UINT64_MAX;
    while (find_excess(cu, leave_bytes, &excess, err)) {
        uint64_t bytes = UMT_MIN(excess, piece_limit);
        if (!bytes)
            return excess <= UNOBTAINABLE_BYTES ||
                   umt_fail(err,
                            "the GPU reports %s more as free than it hands out, so ballast cannot "
                            "enforce the budget; try again when nothing else uses the card",
                            umt_size_label(excess).text);
        CUdeviceptr piece;
        CUresult result = cu->cuMemAlloc(&piece, bytes);
        if (result == CUDA_SUCCESS && leaves_too_little(cu, leave_bytes)) {
            cu->cuMemFree(piece);
            result = CUDA_ERROR_OUT_OF_MEMORY;
        }
        if (result == CUDA_ERROR_OUT_OF_MEMORY) {
            piece_limit = umt_round_down(bytes / 2, UMT_BLOCK_BYTES);
            continue;
        }
        if (!umt_driver_check(cu, result, "take ballast", err))
            return false;
        umt_vec_push(&ballast->pieces, piece);
        ballast->bytes += bytes;
    }
    return false;
}

struct umt_ballast *umt_ballast_take(const struct umt_driver *cu, uint64_t leave_bytes,
                                     bool drives_display, struct umt_error *err)
{
    struct umt_ballast *ballast = umt_calloc(1, sizeof *ballast);
    ballast->cu = cu;
    if (drives_display)
        leave_bytes += UMT_MIN(UMT_DISPLAY_HEADROOM, UINT64_MAX - leave_bytes);
    if (fill(ballast, leave_bytes, err))
        return ballast;
    umt_ballast_release(ballast);
    return NULL;
}

uint64_t umt_ballast_bytes(const struct umt_ballast *ballast)
{
    return ballast ? ballast->bytes : 0;
}

void umt_ballast_release(struct umt_ballast *ballast)
{
    if (!ballast)
        return;
    umt_vec_each (piece, &ballast->pieces)
        ballast->cu->cuMemFree(*piece);
    umt_vec_free(&ballast->pieces);
    free(ballast);
}

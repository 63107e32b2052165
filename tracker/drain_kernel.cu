/* The kernel of drain.h. Compiled to PTX alone, which the driver assembles for the card at hand.
 * After a short launch it costs mostly its trips to memory, so it makes them side by side. */
#include "tracker/drain_messages.h"
#include "tracker/drain_spans.h"

namespace
{

using word = unsigned long long;

constexpr unsigned pieces_in_leaf = UMT_LEAF_PAGES / UMT_PIECE_PAGES;
constexpr unsigned blocks_in_piece = UMT_PIECE_PAGES / UMT_BLOCK_PAGES;
constexpr unsigned clerk = UMT_PIECE_PAGES; /* the thread that finds room, and posts the end */
constexpr unsigned tally_words = sizeof(umt_tally) / sizeof(word);

static_assert(sizeof(umt_page_use) <= UMT_SEAL * sizeof(word), "the seal needs a word of its own");
static_assert(UMT_BLOCK_PAGES == 32, "a warp joins the pages of a block");

/* A page's tally, and then its message. The odd length spreads the banks. */
union staged_page {
    umt_tally tally;
    word words[tally_words + 1];
};

/* Exchanges, since a launch on another stream may be adding to the same bank. Neighbouring threads
 * take neighbouring words, and each asks for several before it waits for one. */
__device__ void take_tallies(umt_tally *piece, const uint8_t *pages, unsigned count,
                             staged_page *staged)
{
    constexpr unsigned rows = UMT_PIECE_PAGES / tally_words, at_once = 8;
    unsigned column = threadIdx.x % tally_words;
    word *words = reinterpret_cast<word *>(piece) + column;
    __builtin_assume(__isGlobal(words)); /* generic atomics would wait for each other */
    if (threadIdx.x >= rows * tally_words)
        return;
#pragma unroll 1
    for (unsigned row = threadIdx.x / tally_words; row < count; row += at_once * rows) {
        word taken[at_once];
        for (unsigned i = 0; i < at_once; i++)
            if (row + i * rows < count)
                taken[i] = atomicExch(words + pages[row + i * rows] * tally_words, 0);
        for (unsigned i = 0; i < at_once; i++)
            if (row + i * rows < count)
                staged[row + i * rows].words[column] = taken[i];
    }
}

/* Numbers the threads for which `chosen` holds, in order, and counts them. */
__device__ unsigned rank_in_block(bool chosen, unsigned &count)
{
    __shared__ unsigned by_warp[UMT_DRAIN_THREADS / 32];
    unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    unsigned votes = __ballot_sync(~0u, chosen), rank = __popc(votes & ((1u << lane) - 1));
    if (lane == 0)
        by_warp[warp] = __popc(votes);
    count = __syncthreads_count(chosen);
    for (unsigned i = 0; i < warp; i++)
        rank += by_warp[i];
    return rank;
}

/* A bit for each lane whose page is like that of the lane below. */
__device__ unsigned find_alike(unsigned kinds, uint64_t steps)
{
    unsigned kinds_below = __shfl_up_sync(~0u, kinds, 1);
    uint64_t steps_below = __shfl_up_sync(~0u, steps, 1);
    bool is_alike = kinds && kinds == kinds_below && umt_steps_are_alike(steps, steps_below);
    return __ballot_sync(~0u, is_alike) & ~1u;
}

/* Leaves each span's sum in its first row, by a tree. Returns how many of its pages follow. */
__device__ unsigned sum_spans(staged_page *row, unsigned joined)
{
    unsigned lane = threadIdx.x % 32;
    unsigned before = __clz(~(joined << (31 - lane))), after = __ffs(~(joined >> lane >> 1)) - 1;
#pragma unroll 1
    for (unsigned distance = 1; joined && distance < 32; distance *= 2) {
        if (!(before & (2 * distance - 1)) && distance <= after)
            umt_tally_add(&row->tally, &row[distance].tally);
        __syncwarp();
    }
    return after;
}

/* By one warp, so that the link carries whole lines. */
__device__ void send_rows(umt_mailbox &mailbox, uint64_t position, const staged_page *staged,
                          unsigned begin, unsigned end)
{
    unsigned lane = threadIdx.x % 32, column = lane % UMT_MESSAGE_WORDS;
#pragma unroll 1
    for (unsigned row = begin + lane / UMT_MESSAGE_WORDS; row < end; row += 32 / UMT_MESSAGE_WORDS)
        mailbox.ring[(position + row) % UMT_RING_MESSAGES].words[column] =
            staged[row].words[column];
}

__device__ void drain_piece(const umt_drain_args &args, umt_leaf_ref ref, unsigned piece,
                            uint64_t duration_ns, bool may_join)
{
    __shared__ staged_page staged[UMT_PIECE_PAGES];
    __shared__ uint8_t touched[UMT_PIECE_PAGES];
    __shared__ unsigned boundaries[blocks_in_piece];
    __shared__ uint64_t position;
    auto &state = *reinterpret_cast<umt_device_state *>(args.state);
    auto &mailbox = *reinterpret_cast<umt_mailbox *>(args.mailbox);

    umt_leaf *leaf = umt_leaf_at(ref.base);
    uint64_t first = uint64_t{ref.owner - 1} * UMT_LEAF_PAGES + piece * UMT_PIECE_PAGES;
    uint64_t page = first + threadIdx.x;
    bool has_page = threadIdx.x < UMT_PIECE_PAGES;
    unsigned kinds = has_page && ref.owner ? umt_leaf_take_flags(leaf, args.slot, page) : 0;
    unsigned count, rank = rank_in_block(kinds, count);
    if (!count)
        return;
    if (kinds) {
        touched[rank] = threadIdx.x;
        umt_filter_forget(&state.probes, args.slot, kinds, page);
    }
    __syncthreads();
    if (has_page) {
        take_tallies(umt_leaf_tally(leaf, args.slot, first), touched, count, staged);
    } else if (unsigned block = threadIdx.x - clerk; block < blocks_in_piece) {
        const uint32_t *bits = umt_boundaries_of(&mailbox, first + block * UMT_BLOCK_PAGES);
        boundaries[block] = may_join ? UMT_FRESH(*bits) : ~0u;
    }
    __syncthreads();

    staged_page *row = staged + rank;
    kinds |= kinds ? umt_tally_kinds(&row->tally) : 0;
    unsigned joined = find_alike(kinds, kinds ? row->tally.warp_accesses : 0);
    joined &= has_page ? ~boundaries[threadIdx.x / UMT_BLOCK_PAGES] : 0;
    bool begins_span = kinds && !(joined >> threadIdx.x % 32 & 1);
    unsigned spans, span = rank_in_block(begins_span, spans);
    if (threadIdx.x == clerk && (position = umt_ring_reserve_pages(&args, spans)) == UMT_NO_ROOM) {
        state.probes.slots[args.slot].overflowed = true;
        __threadfence();
    }
    umt_message_words message;
    unsigned more_pages = sum_spans(row, joined);
    if (begins_span)
        umt_span_message(page, more_pages, kinds, &row->tally, duration_ns, &message);
    __syncthreads();
    if (position == UMT_NO_ROOM)
        return;

    if (begins_span) {
        message.words[UMT_SEAL] = umt_message_seal(&message, position + span, args.slot);
        for (unsigned i = 0; i < UMT_MESSAGE_WORDS; i++)
            staged[span].words[i] = message.words[i];
    }
    __syncwarp();
    unsigned begin = __shfl_sync(~0u, span, 0);
    send_rows(mailbox, position, staged, begin, begin + __popc(__ballot_sync(~0u, begins_span)));
}

__device__ void post_end(const umt_drain_args &args, uint64_t start_ns, uint64_t end_ns)
{
    auto &mailbox = *reinterpret_cast<umt_mailbox *>(args.mailbox);
    umt_message_words message;
    uint64_t position = umt_end_message(&args, start_ns, end_ns, &message);
    if (position == UMT_NO_ROOM)
        return;
    auto *target = reinterpret_cast<ulonglong2 *>(&mailbox.ring[position % UMT_RING_MESSAGES]);
    for (unsigned i = 0; i < UMT_MESSAGE_WORDS / 2; i++)
        target[i] = {message.words[2 * i], message.words[2 * i + 1]};
}

} // namespace

extern "C" __global__ void __launch_bounds__(UMT_DRAIN_THREADS) umtune_drain(umt_drain_args args)
{
    auto &state = *reinterpret_cast<umt_device_state *>(args.state);
    uint64_t now = umt_drain_clock_ns(), start_ns = state.probes.slots[args.slot].start_ns;
    bool may_join = UMT_FRESH(state.head) >= args.joins_from;
    unsigned pieces = state.probes.leaf_count * pieces_in_leaf;
    for (unsigned i = blockIdx.x, more = true; more; i += gridDim.x) {
        umt_leaf_ref ref = state.probes.leaves[i / pieces_in_leaf];
        ref.owner = i < pieces ? ref.owner : 0;
        /* The host may add leaves meanwhile, so the block has to agree. */
        more = __syncthreads_and(i + gridDim.x < pieces);
        drain_piece(args, ref, i % pieces_in_leaf, start_ns ? now - start_ns : 0, may_join);
    }
    if (threadIdx.x != clerk)
        return;
    if (atomicInc(&state.arrivals[args.arrival_counter], gridDim.x - 1) == gridDim.x - 1)
        post_end(args, start_ns, now);
}

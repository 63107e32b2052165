/* drain_messages.h: how the drain finds room in the ring and what it puts there. The kernel and the
 * tests' fake driver both run this code. */
#pragma once

#include "tracker/drain.h"

#ifdef __CUDACC__
#define UMT_FRESH(value) (*(const volatile __typeof__(value) *)&(value))
#define UMT_ADD(counter, amount) atomicAdd((unsigned long long *)&(counter), amount)
#define UMT_RAISE(counter, to) atomicMax((unsigned long long *)&(counter), to)
UMT_ANYWHERE uint64_t umt_drain_clock_ns(void)
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}
#else /* one drain at a time */
#define UMT_FRESH(value) __atomic_load_n(&(value), __ATOMIC_ACQUIRE)
#define UMT_ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)
#define UMT_RAISE(counter, to) ((counter) = UMT_MAX(counter, to))
#define umt_drain_clock_ns umt_monotonic_ns
#endif

#define UMT_NO_ROOM UINT64_MAX

/* The position of `count` messages, once no more than `capacity` would be waiting. Room is
 * promised before a position is given, so that giving up leaves no hole in the ring. */
UMT_ANYWHERE uint64_t umt_ring_reserve(const struct umt_drain_args *args, uint64_t count,
                                       unsigned capacity)
{
    struct umt_device_state *state = (struct umt_device_state *)args->state;
    struct umt_mailbox *mailbox = (struct umt_mailbox *)args->mailbox;
    uint64_t taken = UMT_FRESH(state->taken), deadline = umt_drain_clock_ns() + UMT_PATIENCE_NS;
    while (UMT_ADD(state->promised, count) + count > taken + capacity) {
        UMT_ADD(state->promised, -count);
        do {
            uint64_t before = taken;
            taken = UMT_FRESH(mailbox->taken);
            if (taken != before) {
                UMT_RAISE(state->taken, taken);
                deadline = umt_drain_clock_ns() + UMT_PATIENCE_NS;
            } else if (UMT_FRESH(state->stuck_at) == taken + 1 || umt_drain_clock_ns() > deadline) {
                state->stuck_at = taken + 1;
                return UMT_NO_ROOM;
            }
        } while (UMT_FRESH(state->head) + count > taken + capacity);
    }
    return UMT_ADD(state->head, count);
}

UMT_ANYWHERE uint64_t umt_ring_reserve_pages(const struct umt_drain_args *args, unsigned count)
{
    return umt_ring_reserve(args, count, UMT_RING_MESSAGES - UMT_RING_KEPT_FOR_ENDS);
}

UMT_ANYWHERE void umt_message_clear(union umt_message_words *message)
{
    for (unsigned i = 0; i < UMT_MESSAGE_WORDS; i++)
        message->words[i] = 0;
}

/* All but the seal. The tally is the sum of the span's. */
UMT_ANYWHERE void umt_span_message(uint64_t page, unsigned more_pages, unsigned kinds,
                                   const struct umt_tally *tally, uint64_t duration_ns,
                                   union umt_message_words *message)
{
    umt_message_clear(message);
    message->page.page = page;
    message->page.kinds = kinds;
    message->page.more_pages = more_pages;
    umt_tally_report(tally, duration_ns, &message->page);
}

/* Also clears the slot for its next launch. Returns the message's position, or UMT_NO_ROOM. */
UMT_ANYWHERE uint64_t umt_end_message(const struct umt_drain_args *args, uint64_t start_ns,
                                      uint64_t end_ns, union umt_message_words *message)
{
    struct umt_probe_state *probes = &((struct umt_device_state *)args->state)->probes;
    struct umt_slot *slot = &probes->slots[args->slot];
    umt_message_clear(message);
    message->end.launch_id = args->launch_id;
    message->end.start_ns = start_ns;
    message->end.end_ns = end_ns;
    message->end.log_head = UMT_FRESH(probes->log_head);
    message->end.overflowed =
        (uint32_t)UMT_FRESH(slot->overflowed) | UMT_FRESH(probes->log_abandoned);
    message->end.spares_claimed = UMT_FRESH(probes->spares_claimed);
    message->end.rivals = umt_running_rivals(probes, args->slot);
    uint64_t position = umt_ring_reserve(args, 1, UMT_RING_MESSAGES);
    slot->start_ns = 0;
    slot->overflowed = position == UMT_NO_ROOM; /* the pages of a lost end go to the next launch */
    message->words[UMT_SEAL] = umt_message_seal(message, position, UMT_SEAL_END | args->slot);
    return position;
}

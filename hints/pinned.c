#include "hints/pinned.h"

#include "support/map.h"
#include "support/size.h"

/* Modules, thread stacks and umtune's counters take device memory as the program goes on. */
#define MAX_HEADROOM_BYTES (512 * UMT_MIB)

struct umt_pinned {
    struct umt_pinned_options options;
    struct umt_placer *placer;
    uint64_t budget_bytes, peak_bytes;
    struct umt_map shared_blocks; /* their mappings, by number */
};

static uint64_t usable_bytes(const struct umt_driver *cu)
{
    size_t free_bytes = 0, total_bytes;
    cu->cuMemGetInfo(&free_bytes, &total_bytes);
    return umt_round_down(free_bytes - UMT_MIN(free_bytes / 16, MAX_HEADROOM_BYTES),
                          UMT_BLOCK_BYTES);
}

struct umt_pinned *umt_pinned_create(const struct umt_pinned_options *options)
{
    struct umt_pinned *pinned = umt_calloc(1, sizeof *pinned);
    pinned->options = *options;
    pinned->budget_bytes = options->budget_bytes
                               ? options->budget_bytes
                               : usable_bytes(options->mapper.cu) / UMT_MAX(options->sharers, 1);
    pinned->placer = umt_placer_create(options->plan, pinned->budget_bytes, options->alignment);
    return pinned;
}

uint64_t umt_pinned_device_bytes(const struct umt_pinned *pinned)
{
    return umt_placer_device_bytes(pinned->placer);
}

uint64_t umt_pinned_peak_bytes(const struct umt_pinned *pinned)
{
    return pinned->peak_bytes;
}

static void note_peak(struct umt_pinned *pinned)
{
    pinned->peak_bytes = UMT_MAX(pinned->peak_bytes, umt_pinned_device_bytes(pinned));
}

void umt_pinned_charge(struct umt_pinned *pinned, int64_t bytes)
{
    umt_placer_charge(pinned->placer, bytes);
    note_peak(pinned);
}

bool umt_pinned_is_indifferent(const struct umt_pinned *pinned, uint64_t bytes)
{
    return !pinned->options.budget_bytes && !pinned->options.plan->rules.count &&
           bytes <= pinned->budget_bytes &&
           umt_pinned_device_bytes(pinned) <= pinned->budget_bytes - bytes;
}

static enum umt_map_result take_plain(const struct umt_driver *cu, struct umt_buffer *buffer,
                                      uint64_t bytes, struct umt_error *err)
{
    CUresult result = cu->cuMemAlloc(&buffer->address, bytes);
    buffer->is_plain = umt_driver_check(cu, result, "take device memory", err);
    return buffer->is_plain                     ? UMT_MAPPED
           : result == CUDA_ERROR_OUT_OF_MEMORY ? UMT_DEVICE_FULL
                                                : UMT_MAP_FAILED;
}

static enum umt_map_result share_block(struct umt_pinned *pinned, struct umt_buffer *buffer,
                                       uint64_t bytes, struct umt_error *err)
{
    const struct umt_placement *placement = &buffer->placement;
    struct umt_piece whole = {0, UMT_BLOCK_BYTES, placement->pieces.items[0].on_device};
    struct umt_mapping *block = umt_map_pointer(&pinned->shared_blocks, placement->shared_block);
    if (!block) {
        block = umt_calloc(1, sizeof *block);
        umt_map_put_pointer(&pinned->shared_blocks, placement->shared_block, block);
        enum umt_map_result result =
            umt_mapping_create(&pinned->options.mapper, &whole, 1, block, err);
        if (result != UMT_MAPPED)
            return result;
    }
    buffer->address = block->address + placement->shared_offset;
    buffer->host_bytes = whole.on_device ? 0 : bytes;
    return UMT_MAPPED;
}

static enum umt_map_result back_placement(struct umt_pinned *pinned, struct umt_buffer *buffer,
                                          uint64_t bytes, struct umt_error *err)
{
    const struct umt_piece *pieces = buffer->placement.pieces.items;
    size_t count = buffer->placement.pieces.count;
    if (buffer->placement.shared_block)
        return share_block(pinned, buffer, bytes, err);
    if (count == 1 && pieces[0].on_device)
        return take_plain(pinned->options.mapper.cu, buffer, pieces[0].bytes, err);
    enum umt_map_result result =
        umt_mapping_create(&pinned->options.mapper, pieces, count, &buffer->mapping, err);
    buffer->address = buffer->mapping.address;
    uint64_t padding = pieces[count - 1].on_device ? 0 : buffer->mapping.bytes - bytes;
    buffer->host_bytes = buffer->mapping.host_bytes - padding;
    return result;
}

static void release_placement(struct umt_pinned *pinned, struct umt_placement *placement)
{
    uint64_t number = placement->shared_block;
    if (!umt_placer_release(pinned->placer, placement) || !number)
        return;
    struct umt_mapping *block = umt_map_pointer(&pinned->shared_blocks, number);
    umt_mapping_destroy(&pinned->options.mapper, block);
    umt_map_remove(&pinned->shared_blocks, number);
    free(block);
}

/* The card holds less than was thought, so the excess goes to the host. False at a budget of 0. */
static bool lower_budget(struct umt_pinned *pinned)
{
    if (pinned->budget_bytes < UMT_BLOCK_BYTES)
        return false;
    uint64_t possible = umt_pinned_device_bytes(pinned) + usable_bytes(pinned->options.mapper.cu);
    pinned->budget_bytes = UMT_MIN(possible, pinned->budget_bytes - UMT_BLOCK_BYTES);
    umt_placer_set_budget(pinned->placer, pinned->budget_bytes);
    return true;
}

static bool place(struct umt_pinned *pinned, const struct umt_subject *subject,
                  struct umt_buffer *buffer, struct umt_error *err)
{
    enum umt_map_result result;
    do {
        *buffer = (struct umt_buffer){0};
        if (!umt_placer_place(pinned->placer, subject, &buffer->placement))
            return umt_fail(
                err,
                "it is shared through CUDA IPC, so it must lie on the device, where the "
                "budget of %s has no room; raise --budget",
                umt_size_label(pinned->budget_bytes).text);
        result = back_placement(pinned, buffer, subject->bytes, err);
        if (result != UMT_MAPPED)
            release_placement(pinned, &buffer->placement);
    } while (result == UMT_DEVICE_FULL && lower_budget(pinned));
    return result == UMT_MAPPED;
}

struct umt_buffer *umt_pinned_allocate(struct umt_pinned *pinned, const struct umt_subject *subject,
                                       struct umt_error *err)
{
    struct umt_buffer *buffer = umt_calloc(1, sizeof *buffer);
    uint64_t unit =
        subject->bytes > UMT_BLOCK_BYTES / 2 ? UMT_BLOCK_BYTES : pinned->options.alignment;
    uint64_t rounded = umt_round_up(subject->bytes, unit);
    if (umt_pinned_is_indifferent(pinned, rounded) &&
        take_plain(pinned->options.mapper.cu, buffer, rounded, NULL) == UMT_MAPPED) {
        buffer->charged_bytes = rounded;
        umt_placer_charge(pinned->placer, (int64_t)rounded);
    } else if (!place(pinned, subject, buffer, err)) {
        free(buffer);
        return NULL;
    }
    note_peak(pinned);
    return buffer;
}

void umt_pinned_free(struct umt_pinned *pinned, struct umt_buffer *buffer)
{
    if (buffer->is_plain)
        pinned->options.mapper.cu->cuMemFree(buffer->address);
    umt_mapping_destroy(&pinned->options.mapper, &buffer->mapping);
    if (buffer->charged_bytes)
        umt_placer_charge(pinned->placer, -(int64_t)buffer->charged_bytes);
    else
        release_placement(pinned, &buffer->placement);
    free(buffer);
}

/* Buffers of each kind, and the check of what they hold. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/memory.h"
#include "tests/stress/stress.h"

CUdeviceptr address_of(struct span span)
{
    return span.buffer ? span.buffer->data + span.first * TILE_BYTES : 0;
}

struct span whole(struct buffer *buffer)
{
    return (struct span){buffer, 0, buffer->tiles};
}

struct span part_of(struct buffer *buffer, uint64_t tiles)
{
    tiles = UMT_MIN(tiles, buffer->tiles);
    return (struct span){buffer, draw(0, buffer->tiles - tiles), tiles};
}

void use(struct buffer *buffer, CUstream stream)
{
    if (!buffer || !buffer->stream || buffer->stream == stream)
        return;
    MUST(cuEventRecord(self->event, buffer->stream));
    MUST(cuStreamWaitEvent(stream, self->event, 0));
    buffer->stream = stream;
}

/* In one or two handles, as a framework's growing segment is. */
static void map(struct buffer *buffer)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    buffer->bytes = umt_round_up(buffer->bytes, UMT_BLOCK_BYTES);
    MUST_BUT_MAY_WAIT(cuMemAddressReserve(&buffer->allocation, buffer->bytes, 0, 0, 0));
    uint64_t bytes = draw(1, buffer->bytes / UMT_BLOCK_BYTES) * UMT_BLOCK_BYTES;
    for (uint64_t at = 0; at < buffer->bytes; at += bytes, bytes = buffer->bytes - at) {
        CUmemGenericAllocationHandle handle;
        MUST_BUT_MAY_WAIT(cuMemCreate(&handle, bytes, &properties, 0));
        MUST_BUT_MAY_WAIT(cuMemMap(buffer->allocation + at, bytes, 0, handle, 0));
        MUST_BUT_MAY_WAIT(cuMemRelease(handle));
    }
    MUST_BUT_MAY_WAIT(cuMemSetAccess(buffer->allocation, buffer->bytes, &access, 1));
}

void allocate_in_stream(struct buffer *buffer, uint64_t tiles, CUstream stream)
{
    *buffer = (struct buffer){POOLED, .bytes = tiles * TILE_BYTES, .tiles = tiles,
                              .model = umt_calloc(tiles, sizeof(struct tile)), .stream = stream};
    MUST(cuMemAllocAsync(&buffer->allocation, buffer->bytes, stream));
    buffer->data = buffer->allocation;
}

void allocate(struct buffer *buffer, uint64_t tiles)
{
    uint64_t skipped = one_in(2) ? 0 : sizeof(uint32_t) * draw(1, 300);
    *buffer = (struct buffer){
        .tiles = tiles, .model = umt_calloc(tiles, sizeof(struct tile)), .stream = any_stream()};
    buffer->bytes = skipped + tiles * TILE_BYTES + (one_in(2) ? 0 : draw(1, 999));
    if (setup.uses[POOLS] && one_in(3)) {
        buffer->kind = POOLED;
        MUST_BUT_MAY_WAIT(cuMemAllocAsync(&buffer->allocation, buffer->bytes, buffer->stream));
    } else if (setup.uses[MAPPINGS] && buffer->bytes > UMT_MIB && one_in(5)) {
        buffer->kind = MAPPED;
        map(buffer);
    } else {
        MUST_BUT_MAY_WAIT(cuMemAlloc(&buffer->allocation, buffer->bytes));
    }
    buffer->data = buffer->allocation + skipped;
    run_step(&(struct step){FILL, whole(buffer), .stream = buffer->stream,
                            .value = (uint32_t)draw(0, UINT32_MAX)});
}

void release_in_stream(struct buffer *buffer)
{
    MUST(cuMemFreeAsync(buffer->allocation, buffer->stream));
    free(buffer->model);
}

void release(struct buffer *buffer)
{
    if (buffer->kind == POOLED && !one_in(4)) {
        use(buffer, any_stream());
        release_in_stream(buffer);
        return;
    }
    if (buffer->kind != PLAIN) /* only the free of plain memory waits by itself */
        MUST(cuStreamSynchronize(buffer->stream));
    if (buffer->kind == MAPPED) {
        MUST_BUT_MAY_WAIT(cuMemUnmap(buffer->allocation, buffer->bytes));
        MUST_BUT_MAY_WAIT(cuMemAddressFree(buffer->allocation, buffer->bytes));
    } else {
        MUST_BUT_MAY_WAIT(cuMemFree(buffer->allocation));
    }
    free(buffer->model);
}

/* From pinned or from pageable memory. */
void upload(struct span span)
{
    uint64_t tiles = UMT_MIN(span.tiles, STAGING_TILES), bytes = tiles * TILE_BYTES;
    uint32_t salt = (uint32_t)draw(0, UINT32_MAX);
    uint32_t *words = one_in(2) ? self->staging : umt_calloc(tiles, TILE_BYTES);
    for (uint64_t t = 0; t < tiles; t++) {
        struct tile tile = span.buffer->model[span.first + t] = tile_of(salt, t);
        for (uint32_t i = 0; i < TILE_WORDS; i++)
            words[t * TILE_WORDS + i] = tile.first + i * tile.slope;
    }
    use(span.buffer, one_in(2) ? any_stream() : CU_STREAM_LEGACY);
    if (span.buffer->stream == CU_STREAM_LEGACY)
        MUST_BUT_MAY_WAIT(cuMemcpyHtoD(address_of(span), words, bytes));
    else
        MUST_BUT_MAY_WAIT(cuMemcpyHtoDAsync(address_of(span), words, bytes, span.buffer->stream));
    if (words == self->staging)
        MUST(cuStreamSynchronize(span.buffer->stream));
    else
        free(words);
}

static void check_tile(const struct buffer *buffer, uint64_t number, const uint32_t *words)
{
    static const char *const kinds[] = {"plain", "pooled", "mapped"};
    struct tile tile = buffer->model[number];
    uint32_t differences = 0, i;
    for (i = 0; i < TILE_WORDS; i++)
        differences |= words[i] ^ (tile.first + i * tile.slope);
    if (!differences)
        return;
    for (i = 0; words[i] == tile.first + i * tile.slope;)
        i++;
    fail("wrong data: %#x for %#x, at byte %" PRIu64 " of the %" PRIu64 " of a %s buffer at %#llx",
         words[i], tile.first + i * tile.slope,
         (uint64_t)(buffer->data - buffer->allocation) + number * TILE_BYTES + i * sizeof *words,
         buffer->bytes, kinds[buffer->kind], buffer->allocation);
}

void check(struct span span)
{
    CUstream stream = any_stream();
    use(span.buffer, stream);
    for (uint64_t tiles; span.tiles; span.first += tiles, span.tiles -= tiles) {
        tiles = UMT_MIN(span.tiles, STAGING_TILES);
        MUST(cuMemcpyDtoHAsync(self->staging, address_of(span), tiles * TILE_BYTES, stream));
        MUST(cuStreamSynchronize(stream));
        for (uint64_t t = 0; t < tiles; t++)
            check_tile(span.buffer, span.first + t, self->staging + t * TILE_WORDS);
    }
}

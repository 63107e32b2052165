#include "support/map.h"
#include "tests/fake/managed.h"
#include "tests/unified/fake_cupti.h"

#define KIND(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name

enum { FAULTS_A_BLOCK = 6, SMALL_PAGES_A_BLOCK = 512, STALL_NS = 400000 };
enum { IS_MAPPED = 1, PREFERS_HOST = 2, IS_ACCESSED_BY_GPU = 4, IS_READ_MOSTLY = 8 };

static struct umt_map blocks;      /* flags, by address */
static UMT_VEC(uint64_t) resident; /* oldest first */

static const struct fake_cupti *cupti(void)
{
    return fake_quirk("pager") ? fake_cupti_find() : NULL;
}

static void report(CUpti_ActivityUnifiedMemoryCounterKind kind, uint64_t block, uint64_t value,
                   uint32_t flags)
{
    uint64_t now = fake_cupti_now();
    if (cupti())
        cupti()->page(
            &(CUpti_ActivityUnifiedMemoryCounter2){CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, kind,
                                                   value, now, now, block, .flags = flags});
}

static void bring_in(uint64_t block, uint32_t cause)
{
    uint64_t room = fake_free_bytes(fake_running()->stream->context->device);
    if ((resident.count + 1) * UMT_BLOCK_BYTES > room) {
        uint64_t victim = resident.items[0], *flags = umt_map_at(&blocks, victim);
        umt_vec_remove(&resident, 0);
        *flags &= ~IS_MAPPED;
        if (!(*flags & IS_READ_MOSTLY))
            report(KIND(BYTES_TRANSFER_DTOH), victim, UMT_BLOCK_BYTES, CAUSE(EVICTION));
    }
    umt_vec_push(&resident, block);
    report(KIND(BYTES_TRANSFER_HTOD), block, UMT_BLOCK_BYTES, cause);
}

#define each_block(block, address, bytes)                           \
    for (uint64_t block = umt_round_down(address, UMT_BLOCK_BYTES); \
         fake_quirk("pager") && block < (address) + (bytes); block += UMT_BLOCK_BYTES)

void fake_pager_advise(uint64_t address, uint64_t bytes, CUmem_advise advice, bool about_host)
{
    each_block (block, address, bytes)
        *umt_map_at(&blocks, block) |=
            advice == CU_MEM_ADVISE_SET_READ_MOSTLY                        ? IS_READ_MOSTLY
            : advice == CU_MEM_ADVISE_SET_ACCESSED_BY && !about_host       ? IS_ACCESSED_BY_GPU
            : advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION && about_host ? PREFERS_HOST
                                                                           : 0;
}

/* Returns its flags as they were. */
static uint64_t map(uint64_t block)
{
    uint64_t *flags = umt_map_at(&blocks, block), before = *flags;
    *flags |= IS_MAPPED;
    return before;
}

void fake_pager_prefetch(uint64_t address, uint64_t bytes)
{
    each_block (block, address, bytes)
        if (!(map(block) & IS_MAPPED))
            bring_in(block, CAUSE(USER));
}

uint64_t fake_pager_run(const char *kernel, uint64_t address, uint64_t bytes)
{
    uint64_t start = fake_cupti_now(), stall_ns = 0;
    each_block (block, address, bytes) {
        uint64_t flags = fake_managed_number(address) ? map(block) : IS_MAPPED;
        if (flags & (IS_MAPPED | IS_ACCESSED_BY_GPU))
            continue;
        stall_ns += STALL_NS;
        report(KIND(GPU_PAGE_FAULT), block,
               flags & PREFERS_HOST ? SMALL_PAGES_A_BLOCK : FAULTS_A_BLOCK, 0);
        if (!(flags & PREFERS_HOST))
            bring_in(block, CAUSE(COHERENCE));
    }
    if (cupti())
        cupti()->kernel(kernel, start, fake_cupti_now());
    return stall_ns;
}

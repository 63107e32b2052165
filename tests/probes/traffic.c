#include "tests/probes/traffic.h"

#include "support/numbers.h"

enum pattern { EVERY, EVERY_THIRD, SPREAD, INDEXED };

/* One instruction. Each 32 successive items of it are one warp access. */
struct site {
    CUdeviceptr buffer;
    enum umt_access_kind kind;
    enum pattern pattern;
    unsigned bytes;
};

static struct umt_page_use *use_of(struct traffic *traffic, uint64_t page)
{
    uint64_t *number = umt_map_at(&traffic->by_page, page);
    if (!*number) {
        umt_vec_push(&traffic->pages, (struct umt_page_use){.page = page});
        *number = traffic->pages.count;
    }
    return &traffic->pages.items[*number - 1];
}

static void add_step(struct traffic *traffic, const struct site *site, const uint64_t *addresses,
                     unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        uint64_t nearest = UINT64_MAX; /* small if an earlier lane shares the high bits */
        for (unsigned j = 0; j < i; j++)
            nearest = UMT_MIN(nearest, addresses[i] ^ addresses[j]);
        struct umt_page_use *use = use_of(traffic, addresses[i] >> UMT_PAGE_SHIFT);
        use->kinds |= 1 << site->kind;
        use->accesses[site->kind]++;
        use->bytes[site->kind] += site->bytes;
        use->sectors[site->kind] += nearest >= 32;
        use->lines += nearest >= 128;
        use->steps += nearest >= UMT_PAGE_BYTES;
    }
}

static void add_site(struct traffic *traffic, struct site site, uint32_t n)
{
    uint32_t items = site.pattern == SPREAD ? umt_ceil_div(n, 32) : n * sizeof(float) / site.bytes;
    for (uint32_t first = 0; first < items; first += 32) {
        uint64_t addresses[32];
        unsigned count = 0;
        for (uint32_t i = first; i < UMT_MIN(first + 32, items); i++) {
            uint64_t element = site.pattern == SPREAD    ? i * 32
                               : site.pattern == INDEXED ? rig_index(i, n)
                                                         : i;
            if (site.pattern != EVERY_THIRD || i % 3 == 0)
                addresses[count++] = site.buffer + element * site.bytes;
        }
        add_step(traffic, &site, addresses, count);
    }
}

struct traffic traffic_of(const struct rig_launch *launch)
{
    const char *kernel = launch->kernel;
    enum pattern pattern = !strcmp(kernel, "stride")       ? SPREAD
                           : !strcmp(kernel, "predicated") ? EVERY_THIRD
                                                           : EVERY;
    unsigned bytes = !strcmp(kernel, "vectors") ? 16 : 4;
    struct site in = {rig.in, UMT_READ, pattern, bytes};
    struct site out = {rig.out[launch->stream], UMT_WRITE, pattern, bytes};
    struct site index = {rig.index, UMT_READ, EVERY, 4};
    struct traffic traffic = {0};
    if (!strcmp(kernel, "gather")) {
        add_site(&traffic, index, launch->n);
        in.pattern = INDEXED;
    } else if (!strcmp(kernel, "atomics")) {
        in = index;
        out = (struct site){out.buffer, UMT_ATOMIC, INDEXED, 4};
    }
    add_site(&traffic, in, launch->n);
    add_site(&traffic, out, launch->n);
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    umt_vec_free(&traffic->pages);
    umt_map_free(&traffic->by_page);
}

#include "tests/fake/stress_kernels.h"

#include "tests/fake/kernels.h"

bool fake_stress_fill(void **parameters)
{
    uint64_t words = FAKE_PARAMETER(uint64_t, 1);
    uint32_t *to = fake_touch(FAKE_PARAMETER(uint64_t, 0), words * sizeof *to, FAKE_OVERWRITE);
    for (uint64_t number = 0; number < words / TILE_WORDS; number++) {
        struct tile tile = tile_of(FAKE_PARAMETER(uint32_t, 2), number);
        for (uint32_t i = 0; i < TILE_WORDS; i++)
            *to++ = tile.first + i * tile.slope;
    }
    return true;
}

/* It takes the time of every pass, and does their work in one. */
static bool apply(struct update job)
{
    uint32_t *to = (uint32_t *)(job.base + job.bias);
    const uint32_t *from = (uint32_t *)job.from;
    for (uint32_t pass = 0; pass < job.passes; pass++) {
        fake_touch((uintptr_t)to, job.words * sizeof *to, FAKE_WRITE);
        if (from)
            fake_touch(job.from, job.words * sizeof *from, FAKE_READ);
    }
    struct factors factors = factors_of(job.passes);
    for (uint64_t i = 0; i < job.words; i++)
        to[i] = factors.of_to * to[i] + factors.of_rest * ((from ? from[i] : 0) + job.add);
    return true;
}

bool fake_stress_update(void **parameters)
{
    return apply(FAKE_PARAMETER(struct update, 0));
}

bool fake_stress_indirect(void **parameters)
{
    const struct update *job = fake_touch(FAKE_PARAMETER(uint64_t, 0), sizeof *job, FAKE_READ);
    return apply(*job);
}

bool fake_stress_resident(void **parameters)
{
    uint64_t words = FAKE_PARAMETER(uint64_t, 1);
    uint32_t *to = fake_touch(FAKE_PARAMETER(uint64_t, 0), words * sizeof *to, FAKE_WRITE);
    struct gate *gate = fake_reach(FAKE_PARAMETER(uint64_t, 2), sizeof *gate, FAKE_WRITE);
    uint32_t rounds = __atomic_add_fetch(&gate->rounds, 1, __ATOMIC_RELAXED);
    bool is_open = __atomic_load_n(&gate->is_open, __ATOMIC_ACQUIRE);
    bool leaves = is_open || fake_resident_ns() > STRESS_PATIENCE_NS;
    for (uint64_t i = 0; i < words; i++)
        to[i] += leaves ? 2 - rounds : 1;
    if (leaves && !is_open)
        __atomic_store_n(&gate->gave_up, 1, __ATOMIC_RELAXED);
    return leaves;
}

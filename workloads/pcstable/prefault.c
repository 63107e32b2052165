#include "workloads/pcstable/prefault.h"

#include <omp.h>

#include "support/numbers.h"

enum { PAIRS_IN_PAGE = 4096 / sizeof(int32_t), PAGES_IN_HUGE_PAGE = 512 };

static void *touch_pages(void *argument)
{
    const struct pc_band *band = argument;
    size_t pages = umt_ceil_div(pc_band_pairs(band), PAIRS_IN_PAGE);
    size_t half_the_cores = umt_ceil_div(omp_get_max_threads(), 2);
    int threads = (int)UMT_MIN(umt_ceil_div(pages, PAGES_IN_HUGE_PAGE), half_the_cores);
#pragma omp parallel for num_threads(threads) schedule(static, PAGES_IN_HUGE_PAGE)
    for (size_t page = 0; page < pages; page++) {
        band->separators[page * PAIRS_IN_PAGE] = 0;
        band->p_values[page * PAIRS_IN_PAGE] = 0;
    }
    return NULL;
}

void pc_prefault_start(struct pc_prefault *prefault, struct pc_band *pairs)
{
    /* Without the thread, the faults merely come later. */
    prefault->running = pc_band_pairs(pairs) > PAIRS_IN_PAGE &&
                        pthread_create(&prefault->thread, NULL, touch_pages, pairs) == 0;
}

void pc_prefault_wait(struct pc_prefault *prefault)
{
    if (prefault->running)
        pthread_join(prefault->thread, NULL);
    prefault->running = false;
}

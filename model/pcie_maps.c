#include "model/pcie_maps.h"

#include <math.h>

#include "model/trace/operations.h"

enum { PERIODS = 160, MOST_BANDS = 48, MOST_MAPS = 24 };

struct pcie_map {
    uint64_t bytes; /* of the object's largest allocation */
    uint8_t cells[MOST_BANDS][PERIODS];
};

struct umt_pcie_maps {
    const struct umt_trace *trace;
    double seconds;
    struct pcie_map **by_object; /* NULL for those without one */
};

static uint64_t bands_of(const struct pcie_map *map)
{
    return UMT_MIN(umt_block_count(map->bytes), MOST_BANDS);
}

static size_t period_at(const struct umt_pcie_maps *maps, double seconds)
{
    return (size_t)fmin(seconds / maps->seconds * PERIODS, PERIODS - 1);
}

void umt_pcie_maps_mark(struct umt_pcie_maps *maps, struct umt_pcie_mark mark)
{
    struct pcie_map *map = maps->by_object[maps->trace->allocations.items[mark.allocation].object];
    if (!map || !mark.uses)
        return;
    uint8_t *band = map->cells[mark.block * bands_of(map) / umt_block_count(map->bytes)];
    size_t last = period_at(maps, mark.end);
    for (size_t period = period_at(maps, mark.begin); period <= last; period++)
        band[period] |= mark.uses;
}

static void choose_objects(struct umt_pcie_maps *maps, const struct umt_cost *costs)
{
    const struct umt_trace *trace = maps->trace;
    for (int chosen = 0; chosen < MOST_MAPS; chosen++) {
        size_t worst = 0;
        double most_seconds = 0;
        for (size_t i = 0; i < trace->objects.count; i++) {
            if (!maps->by_object[i] && costs[i].seconds > most_seconds) {
                worst = i;
                most_seconds = costs[i].seconds;
            }
        }
        if (most_seconds > 0)
            maps->by_object[worst] = umt_calloc(1, sizeof(struct pcie_map));
    }
    umt_vec_each (allocation, &trace->allocations) {
        struct pcie_map *map = maps->by_object[allocation->object];
        if (map)
            map->bytes = UMT_MAX(map->bytes, allocation->bytes);
    }
}

/* A band is a string with a digit for each period: the sum of its umt_pcie_use. */
static void write_map(const struct pcie_map *map, const char *name, struct umt_json *json)
{
    umt_json_object(json, NULL);
    umt_json_string(json, "name", name);
    umt_json_count(json, "bytes", map->bytes);
    umt_json_array(json, "bands");
    for (size_t band = 0; band < bands_of(map); band++) {
        char digits[PERIODS + 1] = {0};
        for (size_t period = 0; period < PERIODS; period++)
            digits[period] = (char)('0' + map->cells[band][period]);
        umt_json_string(json, NULL, digits);
    }
    umt_json_end(json);
    umt_json_end(json);
}

void umt_pcie_maps_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    struct umt_pcie_maps maps = {trace, prediction->total.seconds,
                                 umt_calloc(trace->objects.count, sizeof(struct pcie_map *))};
    choose_objects(&maps, prediction->objects);
    struct umt_scenario marking = prediction->scenario;
    marking.maps = &maps;
    struct umt_prediction again;
    umt_predict(&marking, plan, &again, NULL);
    umt_prediction_free(&again);

    umt_json_array(json, "maps");
    for (size_t i = 0; i < trace->objects.count; i++) {
        if (maps.by_object[i])
            write_map(maps.by_object[i], trace->object_names.names[i], json);
        free(maps.by_object[i]);
    }
    umt_json_end(json);
    free(maps.by_object);
}

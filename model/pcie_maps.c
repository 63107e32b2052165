#include "model/pcie_maps.h"

#include "model/predict.h"
#include "model/replay/pcie_marks.h"

enum { MOST_MAPS = 24 };

/* By stalls, or without `costs` by size. Small allocations share blocks, and have no place of their
 * own. */
static double weight_of(const struct umt_trace *trace, const struct umt_cost *costs, size_t object)
{
    uint64_t bytes = trace->objects.items[object].bytes;
    return costs ? costs[object].seconds : bytes > UMT_BLOCK_BYTES ? (double)bytes : 0;
}

static void choose_objects(struct umt_pcie_maps *maps, const struct umt_cost *costs)
{
    const struct umt_trace *trace = maps->trace;
    for (int chosen = 0; chosen < MOST_MAPS; chosen++) {
        size_t worst = 0;
        double most = 0;
        for (size_t i = 0; i < trace->objects.count; i++) {
            if (!maps->by_object[i] && weight_of(trace, costs, i) > most) {
                worst = i;
                most = weight_of(trace, costs, i);
            }
        }
        if (most > 0)
            maps->by_object[worst] = umt_calloc(1, sizeof(struct umt_pcie_map));
    }
    umt_vec_each (allocation, &trace->allocations) {
        struct umt_pcie_map *map = maps->by_object[allocation->object];
        if (map)
            map->bytes = UMT_MAX(map->bytes, allocation->bytes);
    }
}

static void write_periods(const char *key, const uint64_t *bytes, struct umt_json *json)
{
    umt_json_array(json, key);
    for (size_t period = 0; period < UMT_MAP_PERIODS; period++)
        umt_json_count(json, NULL, bytes[period]);
    umt_json_end(json);
}

/* A band is a string with a digit for each period: the sum of its umt_pcie_use. */
static void write_map(const struct umt_pcie_map *map, const char *name, bool with_places,
                      struct umt_json *json)
{
    umt_json_object(json, NULL);
    umt_json_string(json, "name", name);
    umt_json_count(json, "bytes", map->bytes);
    if (with_places) {
        write_periods("device_bytes", map->device_bytes, json);
        write_periods("host_bytes", map->host_bytes, json);
    }
    umt_json_array(json, "bands");
    for (size_t band = 0; band < umt_pcie_bands(map); band++) {
        char digits[UMT_MAP_PERIODS + 1] = {0};
        for (size_t period = 0; period < UMT_MAP_PERIODS; period++)
            digits[period] = (char)('0' + map->cells[band][period]);
        umt_json_string(json, NULL, digits);
    }
    umt_json_end(json);
    umt_json_end(json);
}

static void write_maps(const struct umt_prediction *prediction, const struct umt_plan *plan,
                       bool with_places, struct umt_json *json)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    struct umt_pcie_maps maps = {trace, prediction->total.seconds,
                                 umt_calloc(trace->objects.count, sizeof(struct umt_pcie_map *)),
                                 0};
    choose_objects(&maps, with_places ? NULL : prediction->objects);
    struct umt_scenario marking = prediction->scenario;
    marking.maps = &maps;
    umt_elapsed_seconds(&marking, plan);

    umt_json_array(json, "maps");
    for (size_t i = 0; i < trace->objects.count; i++) {
        if (maps.by_object[i])
            write_map(maps.by_object[i], trace->object_names.names[i], with_places, json);
        free(maps.by_object[i]);
    }
    umt_json_end(json);
    free(maps.by_object);
}

void umt_pcie_maps_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json)
{
    write_maps(prediction, plan, false, json);
}

void umt_placement_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json)
{
    umt_json_object(json, "placement");
    umt_json_string(json, "backend", umt_backend_name(prediction->scenario.backend));
    umt_json_number(json, "seconds", prediction->total.seconds);
    write_maps(prediction, plan, true, json);
    umt_json_end(json);
}

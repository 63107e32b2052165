#include "hints/own_advice.h"

#include <stdbool.h>
#include <unistd.h>

#include "support/numbers.h"

enum { MOST_DEVICES = 64 };

/* AccessedBy is a topic for each processor: ACCESSED_BY_DEVICE_0 plus its number. */
enum { READ_MOSTLY, PREFERRED, LAST_PREFETCH, ACCESSED_BY_CPU, ACCESSED_BY_DEVICE_0 };

struct umt_stated {
    int topic;
    uint64_t begin, end;
    CUmemLocation value;
};

static const CUmemLocation nowhere = {CU_MEM_LOCATION_TYPE_INVALID, .id = 0};

CUdevice umt_processor_of(CUmemLocation location)
{
    if (location.type == CU_MEM_LOCATION_TYPE_INVALID)
        return CU_DEVICE_INVALID;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CUmemLocation umt_location_of(CUdevice processor)
{
    return processor == CU_DEVICE_CPU
               ? (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST, .id = 0}
               : (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, .id = processor};
}

static struct umt_stated about(int topic, uint64_t address, uint64_t bytes, CUmemLocation value)
{
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    if (value.type == CU_MEM_LOCATION_TYPE_HOST)
        value.id = 0;
    return (struct umt_stated){topic, umt_round_down(address, page_bytes),
                               umt_round_up(address + bytes, page_bytes), value};
}

static bool overlap(const struct umt_stated *a, const struct umt_stated *b)
{
    return a->topic == b->topic && a->begin < b->end && b->begin < a->end;
}

static void state(struct umt_own_advice *own, struct umt_stated new)
{
    for (size_t i = own->statements.count; i--;) {
        struct umt_stated old = own->statements.items[i];
        if (!overlap(&old, &new))
            continue;
        umt_vec_remove(&own->statements, i);
        if (old.begin < new.begin)
            umt_vec_push(&own->statements,
                         (struct umt_stated){old.topic, old.begin, new.begin, old.value});
        if (new.end < old.end)
            umt_vec_push(&own->statements,
                         (struct umt_stated){old.topic, new.end, old.end, old.value});
    }
    if (new.value.type != CU_MEM_LOCATION_TYPE_INVALID)
        umt_vec_push(&own->statements, new);
}

void umt_own_advice_give(struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                         CUmem_advise advice, CUmemLocation location)
{
    int topic = PREFERRED;
    if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY) {
        topic = READ_MOSTLY;
        location = umt_location_of(CU_DEVICE_CPU); /* anywhere, but always the same */
    } else if (advice >= CU_MEM_ADVISE_SET_ACCESSED_BY) {
        topic = ACCESSED_BY_DEVICE_0 + umt_processor_of(location);
    }
    bool sets = advice % 2;
    state(own, about(topic, address, bytes, sets ? location : nowhere));
}

void umt_own_advice_prefetch(struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                             CUmemLocation location)
{
    state(own, about(LAST_PREFETCH, address, bytes, location));
}

/* The value that every page of the range has, or `nowhere`. */
static CUmemLocation common_value(const struct umt_own_advice *own, int topic, uint64_t address,
                                  uint64_t bytes)
{
    struct umt_stated asked = about(topic, address, bytes, nowhere);
    uint64_t covered = 0;
    umt_vec_each (stated, &own->statements) {
        if (!overlap(stated, &asked))
            continue;
        if (covered &&
            (stated->value.type != asked.value.type || stated->value.id != asked.value.id))
            return nowhere;
        asked.value = stated->value;
        covered += UMT_MIN(stated->end, asked.end) - UMT_MAX(stated->begin, asked.begin);
    }
    return covered == asked.end - asked.begin ? asked.value : nowhere;
}

static void list_accessors(const struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                           int32_t *list, size_t room)
{
    size_t count = 0;
    for (CUdevice processor = CU_DEVICE_CPU; processor < MOST_DEVICES && count < room; processor++)
        if (common_value(own, ACCESSED_BY_DEVICE_0 + processor, address, bytes).type)
            list[count++] = processor;
    while (count < room)
        list[count++] = CU_DEVICE_INVALID;
}

CUresult umt_own_advice_query(const struct umt_own_advice *own, uint64_t address, uint64_t bytes,
                              CUmem_range_attribute attribute, void *answer, size_t answer_bytes)
{
    int32_t *words = answer;
    size_t room = answer_bytes / sizeof *words;
    if (!words || !room || answer_bytes % sizeof *words ||
        (room > 1 && attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY))
        return CUDA_ERROR_INVALID_VALUE;
    CUmemLocation preferred = common_value(own, PREFERRED, address, bytes);
    CUmemLocation prefetched = common_value(own, LAST_PREFETCH, address, bytes);
    const int32_t answers[] = {
        [CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY] =
            common_value(own, READ_MOSTLY, address, bytes).type != nowhere.type,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION] = umt_processor_of(preferred),
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE] = preferred.type,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID] = preferred.id,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = umt_processor_of(prefetched),
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE] = prefetched.type,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID] = prefetched.id,
    };
    if (!attribute || attribute >= UMT_COUNT(answers))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY)
        list_accessors(own, address, bytes, words, room);
    else
        *words = answers[attribute];
    return CUDA_SUCCESS;
}

void umt_own_advice_free(struct umt_own_advice *own)
{
    umt_vec_free(&own->statements);
}

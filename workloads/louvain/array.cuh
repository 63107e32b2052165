/* array.cuh: a named array in GPU memory that only ever grows, and the ledger of all of them. */
#pragma once

#include <algorithm>

#include "workloads/common/gpu.h"
#include "workloads/louvain/upload.h"

struct Ledger {
    uint64_t bytes, peak;
};

template <typename Item> class Array
{
  public:
    Array(Ledger &ledger, const char *name, const char *group)
        : ledger(ledger), name(name), group(group)
    {
    }
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;
    ~Array()
    {
        release();
    }

    /* Null until there is room for something. */
    Item *data() const
    {
        return items;
    }

    /* Returns whether that took new memory, which loses the content. */
    bool reserve(size_t count)
    {
        if (count <= capacity)
            return false;
        release();
        items = umt_gpu_new<Item>(name, group, count);
        capacity = count;
        ledger.bytes += count * sizeof(Item);
        ledger.peak = std::max(ledger.peak, ledger.bytes);
        return true;
    }

    /* For an array that its users leave all zero. */
    void reserve_zeros(size_t count)
    {
        if (reserve(count))
            fill_zeros(count);
    }

    void fill_zeros(size_t count)
    {
        reserve(count);
        if (count)
            UMT_CUDA(cudaMemsetAsync(items, 0, count * sizeof(Item)));
    }

    void upload(const void *from, size_t count)
    {
        reserve(count);
        if (count)
            upload_bytes(items, from, count * sizeof(Item));
    }

    /* From another array on the GPU. */
    void copy(const Array &from, size_t count)
    {
        reserve(count);
        if (count)
            UMT_CUDA(cudaMemcpyAsync(items, from.items, count * sizeof(Item), cudaMemcpyDefault));
    }

    Item fetch(size_t index) const
    {
        Item item;
        umt_gpu_copy(&item, items + index, 1, sizeof item);
        return item;
    }

    void release()
    {
        if (items)
            umt_gpu_free(items);
        ledger.bytes -= capacity * sizeof(Item);
        items = nullptr;
        capacity = 0;
    }

  private:
    Ledger &ledger;
    const char *name, *group;
    Item *items = nullptr;
    size_t capacity = 0;
};

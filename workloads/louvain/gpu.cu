/* The engine on the GPU: its arrays, and the order of its launches. */
#include <cub/device/device_scan.cuh>
#include <deque>
#include <vector>

#include "support/numbers.h"
#include "workloads/louvain/array.cuh"
#include "workloads/louvain/components.cuh"
#include "workloads/louvain/contract.cuh"
#include "workloads/louvain/engine.h"
#include "workloads/louvain/move.cuh"

namespace
{

/* The slices of the graph with repeats serve only to keep the hubs' tables small. */
constexpr uint64_t ARCS_PER_STAGING_SLICE = 1 << 20, MOST_STAGING_SLICES = 8;
constexpr uint64_t SLOTS_CLEARED_PER_THREAD = 8;

struct Names {
    const char *offsets, *vertices, *targets, *weights, *group, *communities, *strengths;
};

constexpr Names INPUT = {"input_offsets", "", "input_targets", "input_weights", "csr"};
constexpr Names FIRST = {"offsets", "row_vertices", "targets",  "weights",
                         "csr",     "communities",  "strengths"};
constexpr Names COARSE = {
    "coarse_offsets",     "coarse_row_vertices", "coarse_targets", "coarse_weights", "csr",
    "coarse_communities", "coarse_strengths"};
constexpr Names STAGING = {"staging_offsets", "staging_row_vertices", "staging_targets",
                           "staging_weights", "other"};

struct Graph {
    uint32_t count = 0;
    uint64_t arcs = 0;
    std::vector<Slice> slices; /* those that have rows */
    Array<Wide> offsets;
    Array<uint32_t> vertices, targets, weights;

    Graph(Ledger &ledger, const Names &names)
        : offsets(ledger, names.offsets, names.group),
          vertices(ledger, names.vertices, names.group),
          targets(ledger, names.targets, names.group), weights(ledger, names.weights, names.group)
    {
    }

    Rows rows() const
    {
        return {offsets.data(), vertices.data(), targets.data(), weights.data()};
    }

    void release()
    {
        offsets.release();
        vertices.release();
        targets.release();
        weights.release();
    }
};

struct Level : Graph {
    Array<uint32_t> communities, strengths;

    Level(Ledger &ledger, const Names &names)
        : Graph(ledger, names), communities(ledger, names.communities, "community"),
          strengths(ledger, names.strengths, "community")
    {
    }
};

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), uint64_t blocks, unsigned threads,
            Arguments... arguments)
{
    if (!blocks)
        return;
    kernel<<<blocks, threads>>>(arguments...);
    UMT_CUDA_LAUNCHED();
}

/* With a thread for each of `count` items. */
template <typename Kernel, typename... Arguments>
void launch_over(Kernel kernel, uint64_t count, Arguments... arguments)
{
    launch(kernel, umt_ceil_div(count, THREADS), THREADS, arguments...);
}

/* `bins` are the slice's own, and `before` is all that lies before them. */
Slice plan_slice(const Bin *bins, Bin before, uint32_t labels)
{
    Slice slice = {};
    Bin hubs = bins[HUBS];
    slice.first_row[0] = before.rows;
    slice.first_block[0] = hubs.arcs / TILE_ARCS + hubs.rows;
    slice.first_hub_arc = before.arcs;
    for (unsigned bucket = 0; bucket < HUBS; bucket++) {
        slice.first_row[bucket + 1] = slice.first_row[bucket] + bins[bucket].rows;
        slice.first_block[bucket + 1] =
            slice.first_block[bucket] + umt_ceil_div(bins[bucket].rows, THREADS >> bucket);
        slice.first_hub_arc += bins[bucket].arcs;
    }
    slice.first_row[BUCKETS] = slice.first_row[HUBS] + hubs.rows;
    slice.labels = labels;
    slice.tables_by_labels = (Wide)hubs.rows * labels < hubs.arcs;
    slice.table_slots = 2 * std::min<Wide>((Wide)hubs.rows * labels, hubs.arcs);
    return slice;
}

class Gpu : public engine
{
  public:
    explicit Gpu(const rows &host);
    void begin();
    uint64_t sweep(struct sweep sweep);
    uint32_t renumber();
    void subdivide();
    void split_disconnected(bool goes_on);
    uint64_t contract(bool keep);
    void expand();
    void download(uint32_t *communities);

  private:
    template <typename Item> void sum_in_place(Item *items, size_t count);
    void plan_slices(Graph &graph, uint32_t slices);
    void lay_out(Graph &graph, uint32_t count, uint32_t slices, bool weighted);
    void start_level(Level &level);
    void count_totals(const Level &level);
    void regroup(const Graph &from, const uint32_t *labels, Graph &to, uint32_t slices);
    void pour(const Graph &from, const uint32_t *labels, Sink sink);

    Partition partition(const Level &level) const
    {
        return {level.communities.data(), totals.data(), level.strengths.data(),
                parent_count ? parents.data() : nullptr};
    }

    Ledger ledger = {};
    Graph input{ledger, INPUT}, staging{ledger, STAGING};
    /* Levels above the top are used again, or wait for the end, since freeing stalls the GPU. */
    std::deque<Level> levels;
    size_t top = 0;
    uint32_t community_count = 0, parent_count = 0; /* the latter is 0 unless subdividing */
    Wide gain_seen = 0;

    Array<uint32_t> totals{ledger, "community_totals", "community"};
    Array<uint32_t> renumbered_totals{ledger, "renumbered_totals", "community"};
    Array<uint32_t> parents{ledger, "parents", "community"};
    Array<uint32_t> parent_totals{ledger, "parent_totals", "community"};
    Array<Choice> choices{ledger, "choices", "community"};
    Array<Slot> tables{ledger, "hub_tables", "hash"};
    Array<uint32_t> counts{ledger, "counts", "other"}; /* rows' lengths, new numbers or links */
    Array<Wide> cursors{ledger, "cursors", "other"};
    Array<Bin> bins{ledger, "buckets", "other"};
    Array<char> scan_space{ledger, "scan_space", "other"};
    Array<Wide> gain_so_far{ledger, "gain", "other"};
};

Gpu::Gpu(const rows &host)
{
    input.count = host.vertices;
    input.arcs = host.offsets[host.vertices];
    input.offsets.upload(host.offsets, input.count + 1);
    input.targets.upload(host.targets, input.arcs);
    if (host.weights)
        input.weights.upload(host.weights, input.arcs);
    totals.upload(host.strengths, input.count);
    counts.reserve(input.count + 1);
    gain_so_far.fill_zeros(1);
    UMT_CUDA(cudaDeviceSynchronize());
}

/* Each item becomes the sum of those before it. */
template <typename Item> void Gpu::sum_in_place(Item *items, size_t count)
{
    size_t bytes = 0;
    UMT_CUDA(cub::DeviceScan::ExclusiveSum(nullptr, bytes, items, items, (int)count));
    scan_space.reserve(bytes);
    UMT_CUDA(cub::DeviceScan::ExclusiveSum(scan_space.data(), bytes, items, items, (int)count));
}

/* Turns the sizes in `bins` into starts. */
void Gpu::plan_slices(Graph &graph, uint32_t slices)
{
    Bin sizes[MOST_BINS], starts[MOST_BINS + 1] = {};
    umt_gpu_copy(sizes, bins.data(), MOST_BINS, sizeof(Bin));
    for (unsigned bin = 0; bin < MOST_BINS; bin++)
        starts[bin + 1] = {starts[bin].rows + sizes[bin].rows, starts[bin].arcs + sizes[bin].arcs};
    bins.upload(starts, MOST_BINS);
    graph.arcs = starts[MOST_BINS].arcs;
    graph.slices.clear();
    Wide table_slots = 0;
    for (unsigned bin = 0; bin < slices * BUCKETS; bin += BUCKETS) {
        Slice slice = plan_slice(&sizes[bin], starts[bin], graph.count);
        table_slots = std::max(table_slots, slice.table_slots);
        if (slice.rows())
            graph.slices.push_back(slice);
    }
    tables.reserve_zeros(table_slots);
}

/* Makes empty rows of the lengths in `counts`, and points the cursors at them. */
void Gpu::lay_out(Graph &graph, uint32_t count, uint32_t slices, bool weighted)
{
    uint64_t blocks = umt_ceil_div(count, SORT_THREADS);
    graph.count = count;
    bins.fill_zeros(MOST_BINS);
    launch(count_bins, blocks, SORT_THREADS, counts.data(), count, slices, bins.data());
    graph.vertices.reserve(count);
    graph.offsets.reserve(count + 1);
    cursors.reserve(count);
    plan_slices(graph, slices);
    launch(assign_rows, blocks, SORT_THREADS, counts.data(), count, slices, bins.data(),
           graph.vertices.data(), graph.offsets.data());
    sum_in_place(graph.offsets.data(), count + 1);
    launch_over(point_cursors, count, graph.rows(), count, cursors.data());
    graph.targets.reserve(graph.arcs);
    graph.weights.reserve(weighted ? graph.arcs : 0);
}

void Gpu::start_level(Level &level)
{
    uint32_t most_rows = 0;
    for (const Slice &slice : level.slices)
        most_rows = std::max(most_rows, slice.rows());
    choices.reserve_zeros(most_rows);
    level.communities.reserve(level.count);
    level.strengths.reserve(level.count);
    launch_over(separate_vertices, level.count, level.rows(), level.count, partition(level));
    UMT_CUDA(cudaDeviceSynchronize());
    peak_bytes = ledger.peak;
}

void Gpu::begin()
{
    Level &level = levels.emplace_back(ledger, FIRST);
    launch_over(measure_rows, input.count, input.offsets.data(), input.count, counts.data());
    lay_out(level, input.count, SLICES, input.weights.data());
    launch(arrange_arcs, umt_ceil_div(input.arcs, COPY_ARCS), THREADS, input.rows(), input.count,
           input.arcs, cursors.data(), level.rows());
    start_level(level);
    input.release();
}

uint64_t Gpu::sweep(struct sweep sweep)
{
    const Level &level = levels[top];
    for (const Slice &slice : level.slices) {
        launch(choose_communities, slice.first_block[HUBS], THREADS, level.rows(), slice,
               partition(level), sweep, tables.data(), choices.data());
        launch_over(move_vertices,
                    std::max<uint64_t>(slice.rows(), slice.table_slots / SLOTS_CLEARED_PER_THREAD),
                    level.rows(), slice, partition(level), sweep, tables.data(), choices.data(),
                    gain_so_far.data());
    }
    Wide before = gain_seen;
    gain_seen = gain_so_far.fetch(0);
    return gain_seen - before;
}

uint32_t Gpu::renumber()
{
    uint32_t count = levels[top].count, *communities = levels[top].communities.data();
    counts.fill_zeros(count + 1);
    launch_over(mark_communities, count, communities, count, counts.data());
    sum_in_place(counts.data(), count + 1);
    launch_over(relabel, count, communities, count, counts.data());
    community_count = counts.fetch(count);
    renumbered_totals.reserve(community_count);
    launch_over(renumber_totals, count, totals.data(), count, counts.data(),
                renumbered_totals.data());
    totals.copy(renumbered_totals, community_count);
    peak_bytes = ledger.peak;
    return community_count;
}

void Gpu::count_totals(const Level &level)
{
    totals.fill_zeros(level.count);
    launch_over(sum_strengths, level.count, level.rows(), level.count, partition(level));
}

void Gpu::subdivide()
{
    const Level &level = levels[top];
    parent_count = community_count;
    parents.copy(level.communities, level.count);
    parent_totals.copy(totals, parent_count);
    launch_over(number_vertices, level.count, level.communities.data(), level.count);
    count_totals(level);
}

void Gpu::split_disconnected(bool goes_on)
{
    const Level &level = levels[top];
    uint32_t *links = counts.data(), *communities = level.communities.data();
    launch_over(number_vertices, level.count, links, level.count);
    for (const Slice &slice : level.slices)
        launch(link_neighbours, slice.first_block[HUBS], THREADS, level.rows(), slice, communities,
               links);
    launch_over(label_by_roots, level.count, links, level.count, communities);
    if (goes_on)
        count_totals(level);
    UMT_CUDA(cudaDeviceSynchronize());
}

void Gpu::pour(const Graph &from, const uint32_t *labels, Sink sink)
{
    for (const Slice &slice : from.slices) {
        launch(regroup_rows, slice.first_block[HUBS], THREADS, from.rows(), slice, labels,
               tables.data(), sink);
        launch(regroup_hubs, slice.hub_blocks(), THREADS, from.rows(), slice, labels, tables.data(),
               sink);
    }
}

void Gpu::regroup(const Graph &from, const uint32_t *labels, Graph &to, uint32_t slices)
{
    counts.fill_zeros(community_count);
    pour(from, labels, {counts.data()});
    lay_out(to, community_count, slices, true);
    pour(from, labels, {nullptr, cursors.data(), to.targets.data(), to.weights.data()});
}

uint64_t Gpu::contract(bool keep)
{
    if (++top == levels.size())
        levels.emplace_back(ledger, COARSE);
    Level &fine = levels[top - 1], &coarse = levels[top];
    regroup(fine, fine.communities.data(), staging,
            std::min(fine.arcs / ARCS_PER_STAGING_SLICE + 1, MOST_STAGING_SLICES));
    if (!keep)
        fine.release();
    regroup(staging, nullptr, coarse, SLICES);
    start_level(coarse);
    if (parent_count) {
        launch_over(hand_up_parents, fine.count, partition(fine), fine.count,
                    coarse.communities.data());
        totals.copy(parent_totals, parent_count);
        parent_count = 0;
    }
    return coarse.arcs;
}

void Gpu::expand()
{
    const Level &coarse = levels[top--], &fine = levels[top];
    launch_over(relabel, fine.count, fine.communities.data(), fine.count,
                coarse.communities.data());
}

void Gpu::download(uint32_t *communities)
{
    const Level &level = levels[top];
    if (level.count)
        umt_gpu_copy(communities, level.communities.data(), level.count, sizeof(uint32_t));
}

Gpu &self(engine *engine)
{
    return *static_cast<Gpu *>(engine);
}

} // namespace

engine *gpu_engine(const rows *input)
{
    engine *made = new Gpu(*input);
    made->begin = [](engine *gpu) { self(gpu).begin(); };
    made->sweep = [](engine *gpu, sweep sweep) { return self(gpu).sweep(sweep); };
    made->renumber = [](engine *gpu) { return self(gpu).renumber(); };
    made->subdivide = [](engine *gpu) { self(gpu).subdivide(); };
    made->split_disconnected = [](engine *gpu, bool on) { self(gpu).split_disconnected(on); };
    made->contract = [](engine *gpu, bool keep) { return self(gpu).contract(keep); };
    made->expand = [](engine *gpu) { self(gpu).expand(); };
    made->copy_out = [](engine *gpu, uint32_t *communities) { self(gpu).download(communities); };
    made->destroy = [](engine *gpu) { delete &self(gpu); };
    return made;
}

/* Correlations, as products of standardized columns.
 *
 * cuBLAS sums in an order that depends on the shape of the call. Here each sum runs in order of
 * observation, so a correlation has the same bits in any band, on any card and on the CPU. */
#include "support/numbers.h"
#include "workloads/pcstable/kernels.h"

namespace
{
constexpr unsigned side = 16; /* a block is side x side threads */
constexpr unsigned reach = 4; /* a thread sums reach x reach pairs, `side` apart */
constexpr unsigned tile = side * reach;

using panel = double[side][tile + 1]; /* the extra column spreads a transpose over the banks */
using sums = double[reach][reach];

/* `side` observations of `tile` variables, with zeros past the end of either. */
__device__ void load_panel(panel &to, const double *__restrict__ standardized, uint32_t variables,
                           uint32_t observations, uint32_t first_observation,
                           uint32_t first_variable)
{
    uint32_t observation = first_observation + threadIdx.y;
    for (unsigned column = threadIdx.x; column < tile; column += side) {
        uint32_t variable = first_variable + column;
        bool exists = observation < observations && variable < variables;
        to[threadIdx.y][column] =
            exists ? standardized[size_t{observation} * variables + variable] : 0;
    }
}

__device__ __forceinline__ void add_products(sums &sum, const panel &rows, const panel &columns)
{
#pragma unroll
    for (unsigned k = 0; k < side; k++)
        for (unsigned a = 0; a < reach; a++)
            for (unsigned b = 0; b < reach; b++)
                sum[a][b] = fma(rows[k][threadIdx.y + side * a], columns[k][threadIdx.x + side * b],
                                sum[a][b]);
}

/* NULL outside the band. */
__device__ double *cell(const pc_band &band, uint32_t row, uint32_t column)
{
    bool inside = row - band.first_row < band.rows && column < band.variables;
    return inside ? pc_band_correlations(&band, row) + column : nullptr;
}

/* Goes through shared memory, so that the mirror image is written in whole lines too. */
__device__ __forceinline__ void store_mirrored(const pc_band &band, const sums &sum, panel &stage,
                                               uint32_t top, uint32_t left)
{
#pragma unroll
    for (unsigned a = 0; a < reach; a++) {
        for (unsigned b = 0; b < reach; b++)
            stage[threadIdx.y][threadIdx.x + side * b] = sum[a][b];
        __syncthreads();
        for (unsigned column = threadIdx.y; column < tile; column += side)
            if (double *to = cell(band, left + column, top + side * a + threadIdx.x))
                *to = stage[threadIdx.x][column];
        __syncthreads();
    }
}

/* A band that is the whole matrix computes its upper half, and mirrors that. */
__global__ void __launch_bounds__(side *side)
    correlate(pc_band band, const double *__restrict__ standardized, uint32_t observations,
              bool adds)
{
    __shared__ panel rows, columns;
    uint32_t top = band.first_row + blockIdx.y * tile, left = blockIdx.x * tile;
    bool mirrors = band.rows == band.variables;
    if (mirrors && left < top)
        return;

    sums sum;
    for (unsigned a = 0; a < reach; a++)
        for (unsigned b = 0; b < reach; b++) {
            double *from = cell(band, top + threadIdx.y + side * a, left + threadIdx.x + side * b);
            sum[a][b] = adds && from ? *from : 0;
        }
    for (uint32_t first = 0; first < observations; first += side) {
        load_panel(rows, standardized, band.variables, observations, first, top);
        load_panel(columns, standardized, band.variables, observations, first, left);
        __syncthreads();
        add_products(sum, rows, columns);
        __syncthreads();
    }
    for (unsigned a = 0; a < reach; a++)
        for (unsigned b = 0; b < reach; b++)
            if (double *to =
                    cell(band, top + threadIdx.y + side * a, left + threadIdx.x + side * b))
                *to = sum[a][b];
    if (mirrors && left > top)
        store_mirrored(band, sum, rows, top, left);
}
} // namespace

void pc_launch_correlate(const pc_band *band, const double *standardized, uint32_t observations,
                         bool adds, cudaStream_t stream)
{
    if (!band->rows)
        return;
    dim3 grid(umt_ceil_div(band->variables, tile), umt_ceil_div(band->rows, tile));
    correlate<<<grid, dim3(side, side), 0, stream>>>(*band, standardized, observations, adds);
    UMT_CUDA_LAUNCHED();
}

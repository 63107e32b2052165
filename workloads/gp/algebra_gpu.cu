/* Work goes to one of two queues. The one for work aside has the higher priority, so that its small
 * kernels start as soon as any block of a large product ends. */
#include <cublas_v2.h>

#include "support/numbers.h"
#include "workloads/common/gpu.h"
#include "workloads/gp/kernels.cuh"

#define CUBLAS(call) check_cublas(call, #call)

struct queue {
    cudaStream_t stream;
    cublasHandle_t blas; /* one each, as cuBLAS repeats its bits only with a workspace a stream */
    cudaEvent_t reached;
};

static queue main_queue, side_queue, *current = &main_queue;

static void check_cublas(cublasStatus_t status, const char *what)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return;
    UMT_CUDA(cudaDeviceSynchronize()); /* an earlier fault explains more */
    umt_die("%s failed: %s", what, cublasGetStatusString(status));
}

static queue queue_new(int priority)
{
    queue made;
    UMT_CUDA(cudaStreamCreateWithPriority(&made.stream, cudaStreamDefault, priority));
    UMT_CUDA(cudaEventCreateWithFlags(&made.reached, cudaEventDisableTiming));
    CUBLAS(cublasCreate(&made.blas));
    CUBLAS(cublasSetStream(made.blas, made.stream));
    return made;
}

static void follow(queue *follower, queue *leader)
{
    UMT_CUDA(cudaEventRecord(leader->reached, leader->stream));
    UMT_CUDA(cudaStreamWaitEvent(follower->stream, leader->reached));
}

template <typename... Parameters>
static void launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                   Parameters... arguments)
{
    if (blocks.x == 0)
        return;
    kernel<<<blocks, threads, 0, current->stream>>>(arguments...);
    UMT_CUDA_LAUNCHED();
}

static double *allocate(const char *name, const char *group, size_t count)
{
    return umt_gpu_new<double>(name, group, count);
}

static void release(double *values)
{
    umt_gpu_free(values);
}

/* The queues' streams are ordered with the default one. */
static void transfer(double *to, const double *from, size_t count)
{
    umt_gpu_copy(to, from, count, sizeof *to);
}

static void wait_for_all()
{
    UMT_CUDA(cudaDeviceSynchronize());
}

static void aside_begin()
{
    follow(&side_queue, &main_queue);
    current = &side_queue;
}

static void aside_end()
{
    current = &main_queue;
}

static void aside_join()
{
    follow(&main_queue, &side_queue);
}

static void multiply(double scale, gp_matrix a, gp_matrix b, double keep, gp_matrix c)
{
    CUBLAS(cublasDgemm(current->blas, a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                       b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, c.rows, c.columns,
                       a.transposed ? a.rows : a.columns, &scale, a.values, a.stride, b.values,
                       b.stride, &keep, c.values, c.stride));
}

static void subtract_square(gp_matrix a, gp_matrix c)
{
    const double scale = -1, keep = 1;
    CUBLAS(cublasDsyrk(current->blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, c.rows, a.columns,
                       &scale, a.values, a.stride, &keep, c.values, c.stride));
}

static void copy(gp_matrix to, gp_matrix from, gp_shape shape)
{
    launch(copy_columns, to.columns, COLUMN_THREADS, to, from, shape);
}

static void factor_leaf(gp_matrix a, gp_matrix inverse)
{
    launch(factor_and_invert_leaf, 1, dim3(LEAF_SIDE, LEAF_SIDE), a, inverse);
}

static void subtract_reciprocals(gp_matrix to, gp_matrix from)
{
    launch(subtract_diagonal_reciprocals, umt_ceil_div(to.rows, COLUMN_THREADS), COLUMN_THREADS, to,
           from);
}

static void sum_squares(gp_matrix a, double *sums)
{
    launch(sum_column_squares, a.columns, COLUMN_THREADS, a, sums);
}

static void fill_covariance(gp_matrix k, const double *row_x, const double *column_x,
                            const gp_covariance *covariance)
{
    launch(fill_covariance_columns, k.columns, COLUMN_THREADS, k, row_x, column_x, *covariance);
}

static void sum_gradient(gp_matrix adjoint, const double *x, const gp_covariance *covariance,
                         gp_matrix sums)
{
    launch(sum_column_gradients, adjoint.columns, COLUMN_THREADS, adjoint, x, *covariance, sums);
}

const gp_algebra *gp_algebra_gpu(void)
{
    static const gp_algebra algebra = {allocate,     release,         transfer,
                                       wait_for_all, aside_begin,     aside_end,
                                       aside_join,   multiply,        subtract_square,
                                       copy,         factor_leaf,     subtract_reciprocals,
                                       sum_squares,  fill_covariance, sum_gradient};
    if (!main_queue.stream) {
        int lowest, highest;
        UMT_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
        main_queue = queue_new(lowest);
        side_queue = queue_new(highest);
    }
    return &algebra;
}

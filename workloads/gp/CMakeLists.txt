find_package(OpenMP REQUIRED COMPONENTS C)
umt_library(gp
  SOURCES algebra_cpu.c cholesky.c density.c diagnostics.c fit.c multiply_cpu.c nuts.c predict.c
    process.c report.c request.c sample.c series.c
  USES umt_workload umt_table OpenMP::OpenMP_C)
if(UMTUNE_CUDA)
  target_sources(umt_gp PRIVATE algebra_gpu.cu)
  target_link_libraries(umt_gp PUBLIC CUDA::cublas)
endif()

add_executable(umtune-gp main.c)
target_link_libraries(umtune-gp PRIVATE umt_gp)
umt_find_toolkit_at_run_time(umtune-gp)

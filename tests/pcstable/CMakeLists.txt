if(NOT TARGET umtune-pcstable)
  return()
endif()

umt_unit_test(independence_test SOURCES independence_test.c USES umt_support m)
if(UMTUNE_CUDA)
  # A call that fake_runtime.c lacks shows as a clash with the real runtime's symbols.
  umt_test_program(fake_pcstable
    SOURCES ${PROJECT_SOURCE_DIR}/workloads/pcstable/main.c fake_kernels.c fake_runtime.c
    USES umt_pcstable fake_cuda)
endif()

if(TARGET umt_workload AND UMTUNE_CUDA)
  umt_test_program(use_allocator SOURCES fake_runtime.c use_allocator.c USES umt_workload fake_cuda)
endif()

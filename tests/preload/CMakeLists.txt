if(UMTUNE_CUDA)
  umt_test_program(host_allowance SOURCES host_allowance.c USES umt_hints)
endif()

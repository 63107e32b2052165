if(UMTUNE_CUDA)
  umt_test_program(puppet
    SOURCES contexts.c main.c mappings.c memory.c order.c pointers.c pools.c process.c routes.c unified.c work.c
    USES fake_cuda umt_support umtune_header)
endif()

if(UMTUNE_CUDA)
  umt_embed_ptx(stress kernels.cu)
  umt_test_program(stress SOURCES buffers.c loops.c main.c program.c steps.c USES fake_cuda umt_stress_ptx umt_support)
  target_compile_options(stress PRIVATE -O3)
  # It takes whichever libcuda.so.1 the loader finds.
  set_target_properties(stress PROPERTIES SKIP_BUILD_RPATH ON)
endif()

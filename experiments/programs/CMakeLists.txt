if(UMTUNE_CUDA)
  add_library(umtune-kernel-clock MODULE kernel_clock.c)
  target_link_libraries(umtune-kernel-clock PRIVATE umt_cupti Threads::Threads)
endif()

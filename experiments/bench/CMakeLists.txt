add_executable(umtune-floor programs/floor.c)
target_link_libraries(umtune-floor PRIVATE umt_recording m)

if(UMTUNE_CUDA)
  add_executable(umtune-chain programs/chain.cu)
  target_link_libraries(umtune-chain PRIVATE umt_support CUDA::cublas)
  umt_find_toolkit_at_run_time(umtune-chain)
endif()

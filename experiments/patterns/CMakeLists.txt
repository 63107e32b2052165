if(UMTUNE_CUDA)
  add_executable(umtune-patterns patterns.cu)
  target_link_libraries(umtune-patterns PRIVATE umtune_header umt_support)
endif()

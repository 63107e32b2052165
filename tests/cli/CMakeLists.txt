if(UMTUNE_CUDA)
  umt_test_program(neighbours SOURCES neighbours.cu USES umtune_header)
  # Machine code alone, so that no probe can be added.
  umt_test_program(neighbours_without_ptx SOURCES neighbours.cu USES umtune_header)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+)$" "\\1-real" OUTPUT_VARIABLE real)
  set_target_properties(neighbours_without_ptx PROPERTIES CUDA_ARCHITECTURES "${real}")
endif()

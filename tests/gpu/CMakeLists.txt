if(NOT UMTUNE_CUDA OR UMTUNE_SANITIZE)
  return()
endif()
umt_test_program(known_traffic SOURCES known_traffic.cu USES umtune_header)
umt_test_program(ordinary_ways SOURCES ordinary_ways.cu USES umtune_header Threads::Threads)
target_compile_options(ordinary_ways PRIVATE --default-stream=per-thread)

add_library(plugin MODULE plugin.cu)
umt_test_program(loading SOURCES loading.cu USES umtune_header CUDA::nvrtc)
target_compile_options(loading PRIVATE -maxrregcount=64)
set_target_properties(plugin loading PROPERTIES
  CUDA_RUNTIME_LIBRARY Shared LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin BUILD_RPATH $ORIGIN)

# Linked machine code, which these two need, does not run on a later generation of card.
set(generations 75-real 80-real 90-real)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND generations 100-real 120-real)
endif()
umt_test_program(without_ptx SOURCES without_ptx.cu USES umtune_header)
set_target_properties(without_ptx PROPERTIES CUDA_ARCHITECTURES "${generations}")
umt_test_program(separate SOURCES separate.cu plugin.cu USES umtune_header)
set_target_properties(separate PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "${generations};75-virtual")

if(NOT UMTUNE_CUDA OR UMTUNE_SANITIZE)
  return()
endif()
umt_test_program(known_traffic SOURCES known_traffic.cu USES umtune_header)
umt_test_program(ordinary_ways SOURCES ordinary_ways.cu USES umtune_header Threads::Threads)
target_compile_options(ordinary_ways PRIVATE --default-stream=per-thread)

add_library(plugin MODULE plugin.cu)
umt_test_program(loading SOURCES loading.cu USES umtune_header CUDA::nvrtc)
set_target_properties(plugin loading PROPERTIES
  CUDA_RUNTIME_LIBRARY Shared LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin BUILD_RPATH $ORIGIN)

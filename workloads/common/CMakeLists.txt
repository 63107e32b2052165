find_package(ZLIB REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
umt_library(workload
  SOURCES evidence.c messages.c names.c reading.c spec.c titles.c workload.c
  USES umt_input umt_support umtune_header ZLIB::ZLIB ${UNISTRING_LIBRARY})
if(UMTUNE_CUDA)
  target_sources(umt_workload PRIVATE gpu.c)
  target_link_libraries(umt_workload PUBLIC CUDA::cudart_static)
endif()

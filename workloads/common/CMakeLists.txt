find_package(ZLIB REQUIRED)
# Static, since its shared library has another name in each distribution.
find_library(UTF8PROC_LIBRARY libutf8proc.a REQUIRED)
umt_library(workload
  SOURCES evidence.c messages.c names.c reading.c spec.c titles.c workload.c
  USES umt_input umt_support umtune_header ZLIB::ZLIB ${UTF8PROC_LIBRARY})
if(UMTUNE_CUDA)
  target_sources(umt_workload PRIVATE gpu.c)
  target_link_libraries(umt_workload PUBLIC CUDA::cudart_static)
endif()

# Builds the CUDA code of this folder, and of those below it, through `umtune nvcc`.
option(UMTUNE_INSTRUMENT "Add probes to the workloads at build time" OFF)
if(UMTUNE_INSTRUMENT AND UMTUNE_CUDA)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/umtune nvcc)
  # Compiling waits for a custom target, but not for another program's link.
  add_custom_target(umtune_built DEPENDS umtune)
  add_library(umt_instrumented INTERFACE)
  add_dependencies(umt_instrumented umtune_built)
  link_libraries(umt_instrumented)
endif()

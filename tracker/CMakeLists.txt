# The drain is PTX for the oldest card that the toolkit knows, whatever the rest is built for.
add_library(umt_drain OBJECT drain.cu)
if(CUDAToolkit_VERSION VERSION_LESS 13)
  set(oldest_architecture 60)
else()
  set(oldest_architecture 75)
endif()
set_target_properties(umt_drain PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES ${oldest_architecture}-virtual)
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
umt_embed($<TARGET_OBJECTS:umt_drain> umt_drain_ptx drain_text)
umt_library(counters SOURCES counters.c inbox.c leaves.c ${drain_text} USES umt_driver Threads::Threads)
add_dependencies(umt_counters umt_drain)

pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
umt_library(tracker
  SOURCES allocations.c assembler.c context.c graphs.c kernels.c launches.c modules.c sites.c symbols.c
          timeline.c touches.c tracker.c work.c
  USES umt_counters umt_image umt_ptxrewrite umt_recording PkgConfig::libdw)

if(NOT UMTUNE_CUDA)
  return()
endif()

add_library(fake_cuda SHARED
  access.c arrays.c capture.c contexts.c copies.c device.c graph_edits.c graph_memory.c graphs.c hints.c ipc.c kernels.c
  launches.c lock.c managed.c mappings.c memory.c modules.c pager.c pointers.c pools.c probes.c queue.c
  streams.c stress_kernels.c symbols.c)
set_source_files_properties(stress_kernels.c PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(fake_cuda PRIVATE umt_support ${CMAKE_DL_LIBS} PUBLIC umt_cuda_headers Threads::Threads)
target_include_directories(fake_cuda SYSTEM PUBLIC ${UMTUNE_CUPTI_INCLUDE_DIR})
# Like the real driver's, its calls to itself must not land in a preloaded hook.
target_link_options(fake_cuda PRIVATE LINKER:-Bsymbolic)
set_target_properties(fake_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

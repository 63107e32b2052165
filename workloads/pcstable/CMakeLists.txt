find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(umtune-pcstable
  cpu.c generate.c graph.c main.c observations.c options.c orient.c output.c skeleton.c)
target_link_libraries(umtune-pcstable PRIVATE umt_table umt_workload OpenMP::OpenMP_C m)
# The CPU and the GPU round alike only if neither fuses what the source does not.
target_compile_options(umtune-pcstable PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno>"
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
if(UMTUNE_CUDA)
  target_sources(umtune-pcstable PRIVATE
    batches.c explicit.c resident.c workers.c correlate.cu pairs.cu sets.cu)
endif()

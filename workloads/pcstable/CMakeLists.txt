find_package(OpenMP REQUIRED COMPONENTS C)
# All but the kernels, so that the tests can put plain loops in their place.
umt_library(pcstable
  SOURCES cpu.c generate.c graph.c observations.c options.c orient.c output.c retest.c skeleton.c
          strengths.c triples.c
  USES umt_table umt_workload OpenMP::OpenMP_C m)
# The CPU and the GPU round alike only if neither fuses what the source does not.
target_compile_options(umt_pcstable PUBLIC
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno>"
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)

add_executable(umtune-pcstable main.c)
target_link_libraries(umtune-pcstable PRIVATE umt_pcstable)
if(UMTUNE_CUDA)
  target_sources(umt_pcstable PRIVATE batches.c explicit.c resident.c workers.c)
  target_sources(umtune-pcstable PRIVATE correlate.cu pairs.cu sets.cu)
endif()

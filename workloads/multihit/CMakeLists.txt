find_package(OpenMP REQUIRED COMPONENTS C)
option(UMTUNE_MPI "Let umtune-multihit run on several ranks, if MPI is installed" ON)
if(UMTUNE_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()

umt_library(multihit
  SOURCES checkpoint.c classes.c classifier.c cohort.c cover.c engine_cpu.c generate.c layout.c
          mutations.c pack.c report.c saved_cover.c schedule.c search.c
  USES umt_workload OpenMP::OpenMP_C)
if(UMTUNE_CUDA)
  target_sources(umt_multihit PRIVATE engine_gpu.cu)
endif()
if(UMTUNE_MPI AND MPI_C_FOUND)
  target_sources(umt_multihit PRIVATE ranks_mpi.c)
  target_link_libraries(umt_multihit PRIVATE MPI::MPI_C)
else()
  target_sources(umt_multihit PRIVATE ranks_alone.c)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(umt_multihit PRIVATE $<$<COMPILE_LANGUAGE:C>:-mpopcnt>)
endif()

add_executable(umtune-multihit main.c request.c)
target_link_libraries(umtune-multihit PRIVATE umt_multihit)

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(umtune-louvain
  build.c cpu.c edge_cells.c edge_layout.c generate.c graph.c ids.c lines.c louvain.c main.c read.c save.c)
target_link_libraries(umtune-louvain PRIVATE umt_workload OpenMP::OpenMP_C m)
if(UMTUNE_CUDA)
  target_sources(umtune-louvain PRIVATE gpu.cu upload.c)
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(umtune-louvain
  binary.c build.c cpu.c edge_cells.c edge_columns.c edge_header.c edge_layout.c edge_list.c
  edge_survey.c formats.c generate.c graph.c ids.c lines.c louvain.c main.c metis.c mtx.c read.c)
target_link_libraries(umtune-louvain PRIVATE umt_workload OpenMP::OpenMP_C m)
if(UMTUNE_CUDA)
  target_sources(umtune-louvain PRIVATE gpu.cu upload.c)
endif()

add_library(umtune-preload SHARED
  annotations.c dlsym.c faults.c hook_contexts.c hook_copies.c hook_device_memory.c hook_graph_edits.c hook_graphs.c
  hook_hints.c hook_host_memory.c hook_launches.c hook_modules.c hook_queries.c hooks.c lock.c memory.c nvtx.c
  promotion.c session.c unified.c)
target_link_libraries(umtune-preload PRIVATE umt_tracker umt_cupti umt_hints umt_plans)
set_source_files_properties(dlsym.c PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
# Hooks must reach each other directly, and nothing else may leak into the program's namespace.
target_link_options(umtune-preload PRIVATE
  LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

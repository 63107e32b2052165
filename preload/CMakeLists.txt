include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
umt_embed(${CMAKE_CURRENT_SOURCE_DIR}/pool_names.py umt_pool_names_source python_source)
add_library(umtune-preload SHARED ${python_source}
  annotations.c arrays.c blocks.c budget.c cpu_touches.c deep_binding.c devices.c dlsym.c
  emulation.c executables.c faults.c gate.c graph_holds.c graph_memory.c graph_split.c graph_walk.c
  holds.c hook_captures.c hook_card_size.c hook_contexts.c hook_copies.c hook_device_memory.c
  hook_frameworks.c hook_graph_edits.c hook_graph_nodes.c hook_graphs.c hook_handles.c hook_hints.c
  hook_host_memory.c hook_ipc.c hook_launches.c hook_modules.c hook_other_work.c hook_pointers.c
  hook_pools.c hooks.c ipc_import.c ipc_server.c libraries.c loader.c memory.c namespaces.c
  newer_functions.c no_managed.c nvtx.c phases.c pool_names.c pools.c python_calls.c quiet_point.c
  recorder.c retired.c say.c session.c totals.c uses.c work.c)
target_link_libraries(umtune-preload PRIVATE umt_tracker umt_cupti umt_hints umt_plans)
set_source_files_properties(dlsym.c loader.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
# Hooks must reach each other directly, and nothing else may leak into the program's namespace.
target_link_options(umtune-preload PRIVATE
  LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

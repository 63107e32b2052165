include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
umt_embed_ptx(drain drain_kernel.cu)
umt_library(counters SOURCES arrivals.c counters.c page_table.c ring_reader.c USES umt_drain_ptx umt_driver umt_recording Threads::Threads)

pkg_check_modules(libdw REQUIRED libdw) # for its headers alone
umt_library(tracker
  SOURCES allocations.c assembler.c cache.c compiler.c context.c copies.c debug_lines.c event_output.c
          graph_probes.c graph_repeats.c graphs.c kernel_module.c kernels.c launch_cache.c launches.c
          line_counts.c locking.c modules.c pending_event.c probed_module.c python_frames.c sampling_decay.c
          sites.c smoothing.c state.c submission.c symbols.c timeline.c touches.c tracker.c
  USES umt_counters umt_image umt_ptxrewrite umt_recording)
target_include_directories(umt_tracker SYSTEM PRIVATE ${libdw_INCLUDE_DIRS})

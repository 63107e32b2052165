include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
umt_embed_ptx(hash hash.cu)
umt_library(hints
  SOURCES backends.c ballast.c handles.c heap.c host_memory.c managed.c mapped_buffers.c mapping.c mover.c moving.c
          own_advice.c pinned.c
  USES umt_driver umt_hash_ptx umt_plans)

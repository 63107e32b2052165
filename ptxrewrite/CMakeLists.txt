umt_library(image SOURCES assembler_options.c cubin.c fatbin.c image.c lexer.c managed_variable.c
  USES umt_support umt_zstd umt_lz4)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
umt_embed(${CMAKE_CURRENT_SOURCE_DIR}/routines.ptx umt_routines_template routines)
umt_embed(${CMAKE_CURRENT_SOURCE_DIR}/bulk_routines.ptx umt_bulk_routines_template bulk_routines)
umt_library(ptxrewrite
  SOURCES access.c address_dependence.c batch.c body.c bulk.c instrument.c opcodes.c origins.c outline.c
          parser.c pressure.c routines.c source_lines.c standalone.c ${routines} ${bulk_routines}
  USES umt_support umt_image)

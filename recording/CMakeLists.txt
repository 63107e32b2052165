find_library(IBERTY_LIBRARY iberty REQUIRED) # libiberty-dev, or binutils-devel

umt_library(recording
  SOURCES attribution.c demangle.c elapsed.c format.c live.c print.c print_json.c reader.c
          scan.c spans.c summary.c summary_load.c tally.c walk.c warnings.c writer.c
          export/csv.c export/export.c export/perfetto.c export/timeline.c
          usage/comparison.c usage/history.c usage/peak.c usage/stack.c
  USES umt_support umt_zstd ${IBERTY_LIBRARY})

# libsqlite3 is opened with dlopen: only its header is needed here.
find_path(SQLITE3_INCLUDE_DIR sqlite3.h REQUIRED) # libsqlite3-dev, or sqlite-devel
find_package(ZLIB REQUIRED)
umt_library(import
  SOURCES import/access_log.c import/address_log.c import/builder.c import/database.c
          import/file_kind.c import/nsight.c import/nsight_names.c import/table.c
  USES umt_input umt_recording ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(umt_import SYSTEM PRIVATE ${SQLITE3_INCLUDE_DIR})

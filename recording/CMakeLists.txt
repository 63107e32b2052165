find_package(ZLIB REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED) # libiberty-dev, or binutils-devel

umt_library(recording
  SOURCES attribution.c demangle.c elapsed.c format.c import.c live.c log.c print.c print_json.c reader.c
          scan.c summary.c tally.c warnings.c writer.c
          export/csv.c export/export.c export/perfetto.c export/timeline.c
          ../workloads/common/input.c ../workloads/table/cells.c
  USES umt_support umt_zstd ZLIB::ZLIB ${IBERTY_LIBRARY})

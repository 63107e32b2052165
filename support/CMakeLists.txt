umt_library(support SOURCES cells.c columns.c decoder.c elf.c error.c file.c json.c map.c memory.c options.c progress.c range_index.c size.c text.c USES m)

find_package(ZLIB REQUIRED)
umt_library(input SOURCES input.c USES umt_support ZLIB::ZLIB)

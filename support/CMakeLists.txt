umt_library(support SOURCES cells.c columns.c decoder.c elf.c error.c file.c json.c map.c memory.c mutex.c options.c progress.c range_index.c size.c text.c USES m)
set_source_files_properties(mutex.c PROPERTIES COMPILE_DEFINITIONS UMT_CHECKS_MUTEXES=$<BOOL:${UMTUNE_TESTS}>)

find_package(ZLIB REQUIRED)
umt_library(input SOURCES input.c USES umt_support ZLIB::ZLIB)

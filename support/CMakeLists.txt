umt_library(support SOURCES columns.c elf.c error.c file.c json.c map.c memory.c options.c progress.c range_index.c size.c text.c USES m)

find_package(OpenMP REQUIRED COMPONENTS C)
umt_library(table SOURCES dates.c labels.c layout.c notation.c records.c table.c USES umt_workload OpenMP::OpenMP_C m)

find_package(OpenMP REQUIRED COMPONENTS C)
umt_library(table SOURCES cells.c layout.c records.c table.c USES umt_workload OpenMP::OpenMP_C m)

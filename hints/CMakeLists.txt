umt_library(hints SOURCES ballast.c managed.c USES umt_driver umt_plans)

umt_library(hints SOURCES ballast.c USES umt_driver)

pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
umt_library(recording
  SOURCES attribution.c format.c live.c reader.c scan.c summary.c writer.c
  USES umt_support PkgConfig::zstd)

pkg_check_modules(image_formats REQUIRED IMPORTED_TARGET libelf libzstd liblz4)
umt_library(image SOURCES fatbin.c image.c managed_variable.c USES umt_support PkgConfig::image_formats)

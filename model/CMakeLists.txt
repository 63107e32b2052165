file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
umt_library(model SOURCES ${sources} USES umt_recording umt_plans umt_support m)

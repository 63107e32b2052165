umt_library(driver SOURCES driver.c gpu.c USES umt_support umt_cuda_headers ${CMAKE_DL_LIBS})

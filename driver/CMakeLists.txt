umt_library(driver SOURCES driver.c gpu.c USES umt_support umt_cuda_headers ${CMAKE_DL_LIBS})

get_filename_component(toolkit_root ${CUDAToolkit_BIN_DIR} DIRECTORY)
find_path(UMTUNE_CUPTI_INCLUDE_DIR cupti_activity.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${toolkit_root}/extras/CUPTI/include)
umt_library(cupti SOURCES cupti.c USES umt_driver)
target_include_directories(umt_cupti SYSTEM PUBLIC ${UMTUNE_CUPTI_INCLUDE_DIR})
target_compile_definitions(umt_cupti PRIVATE UMTUNE_TOOLKIT_ROOT="${toolkit_root}")

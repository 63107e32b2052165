if(NOT UMTUNE_CUDA)
  return()
endif()

add_library(fake_cupti SHARED fake_cupti.c)
target_link_libraries(fake_cupti PRIVATE umt_support umt_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(fake_cupti SYSTEM PUBLIC ${UMTUNE_CUPTI_INCLUDE_DIR})
set_target_properties(fake_cupti PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

umt_test_program(ping_pong SOURCES ping_pong.cu USES umtune_header)

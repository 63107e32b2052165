if(TARGET umt_workload)
  umt_test_program(print_input SOURCES print_input.c USES umt_workload)
endif()

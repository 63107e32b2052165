if(TARGET umt_table)
  umt_test_program(print_table SOURCES print_table.c USES umt_table)
endif()

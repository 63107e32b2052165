umt_unit_test(support_test SOURCES support_test.c USES umt_support)
umt_unit_test(range_index_test SOURCES range_index_test.c USES umt_support)
umt_test_program(print_input SOURCES print_input.c USES umt_input)

umt_test_program(print_actions SOURCES print_actions.c USES umt_model)

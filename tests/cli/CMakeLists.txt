umt_test_program(actor SOURCES actor.c USES umt_plans umt_recording)

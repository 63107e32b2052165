umt_unit_test(format_test SOURCES format_test.c USES umt_recording)
umt_unit_test(live_test SOURCES live_test.c USES umt_recording)
umt_test_program(write_recording SOURCES write_recording.c USES umt_recording)

umt_unit_test(support_test SOURCES support_test.c USES umt_support)

if(TARGET umtune-pcstable)
  umt_unit_test(independence_test SOURCES independence_test.c USES umt_support m)
endif()

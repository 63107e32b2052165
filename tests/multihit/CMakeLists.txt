if(TARGET umt_multihit)
  umt_unit_test(multihit_index_test SOURCES index_test.c USES umt_multihit)
  umt_test_program(multihit_agreement SOURCES agreement.c USES umt_multihit)
endif()

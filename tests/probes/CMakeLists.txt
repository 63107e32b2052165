if(UMTUNE_CUDA)
  umt_unit_test(counters_test SOURCES counters_test.c ../fake/probes.c USES umt_counters)

  add_library(probe_rig STATIC rig.c)
  target_link_libraries(probe_rig PUBLIC umt_counters umt_ptxrewrite m)
  umt_test_program(check_probes SOURCES check_probes.c traffic.c USES probe_rig)
  umt_test_program(time_probes SOURCES time_probes.c USES probe_rig)
endif()

umt_test_program(actor SOURCES actor.c USES umt_plans umt_recording)
if(UMTUNE_CUDA)
  umt_test_program(neighbours SOURCES neighbours.cu USES umtune_header)
endif()

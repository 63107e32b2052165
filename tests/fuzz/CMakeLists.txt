# Each NAME_fuzz.c defines LLVMFuzzerTestOneInput, and has its seeds in seeds/NAME/.
#
#   cmake -B build/fuzz -DCMAKE_C_COMPILER=clang -DUMTUNE_CUDA=OFF -DUMTUNE_TESTS=ON -DUMTUNE_FUZZ=ON
#   cmake --build build/fuzz --target fuzzers
#   ctest --test-dir build/fuzz -L fuzz                               # short and seeded, as in CI
#   build/fuzz/tests/bin/NAME_fuzz -max_total_time=600 SCRATCH_FOLDER tests/fuzz/seeds/NAME
#
# Any other build runs each target once on its seeds, so that a mended crash stays mended.

add_custom_target(fuzzers)

# The short run is bounded by inputs and not by time, so a busy machine tries as many.
function(umt_fuzzer name runs)
  set(target ${name}_fuzz)
  set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  umt_test_program(${target} SOURCES ${target}.c fuzz.c USES umt_support ${ARGN})
  add_dependencies(fuzzers ${target})
  if(UMTUNE_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    set(found ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${found})
    add_test(NAME ${target} COMMAND ${target} -seed=1 -runs=${runs} -timeout=10 ${found} ${seeds})
  else()
    target_sources(${target} PRIVATE replay.c)
    file(GLOB files CONFIGURE_DEPENDS ${seeds}/*)
    add_test(NAME ${target} COMMAND ${target} ${files})
  endif()
  set_tests_properties(${target} PROPERTIES LABELS fuzz)
endfunction()

umt_fuzzer(log 12500 umt_import)
umt_fuzzer(addresses 16000 umt_import)
umt_fuzzer(recording 5000 umt_recording)
umt_fuzzer(image 20000 umt_image)
umt_fuzzer(plan 20000 umt_plans)
umt_fuzzer(ptx 6500 umt_ptxrewrite)
if(TARGET umt_multihit)
  umt_fuzzer(mutations 20000 umt_multihit)
endif()

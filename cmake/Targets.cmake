# The few shapes of target that the folders use.

# umt_library(NAME SOURCES ... [USES ...]) makes the static library umt_NAME.
function(umt_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(umt_${name} STATIC ${arg_SOURCES})
  target_link_libraries(umt_${name} PUBLIC ${arg_USES})
endfunction()

# umt_test_program(NAME SOURCES ... [USES ...]) builds tests/bin/NAME, for a Python test to run.
function(umt_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

# umt_unit_test(NAME SOURCES ... [USES ...]) is a cmocka program that ctest runs in its source folder.
function(umt_unit_test name)
  umt_test_program(${ARGV})
  target_link_libraries(${name} PRIVATE PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=)
endfunction()

# Adds each folder below this one that has a CMakeLists.txt, but those that are named.
function(umt_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    get_filename_component(name ${folder} NAME)
    if(NOT name IN_LIST ARGN)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# For a target that uses the toolkit's shared libraries. CMake takes their folder for one that the
# loader searches, which it is not for a toolkit from wheels.
function(umt_find_toolkit_at_run_time target)
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endfunction()

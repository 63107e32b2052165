# Languages, warnings, sanitizers and output folders, for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE UMTUNE_VERSION="${PROJECT_VERSION}" UMTUNE_CUDA=$<BOOL:${UMTUNE_CUDA}>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>")
if(UMTUNE_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(UMTUNE_FUZZ)
  set(UMTUNE_SANITIZE address,undefined,fuzzer-no-link)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
if(UMTUNE_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=${UMTUNE_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${UMTUNE_SANITIZE})
endif()

if(UMTUNE_CUDA)
  # A bare number embeds PTX beside the machine code: newer cards and umtune's probes need it.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
  endif()
  enable_language(CXX CUDA)
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  find_package(CUDAToolkit REQUIRED)
  # Headers alone: nothing links the driver.
  add_library(umt_cuda_headers INTERFACE)
  target_include_directories(umt_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# The preload library goes into other people's processes, and may need nothing but glibc. So these
# are linked in, and preload/exports.map hides them.
foreach(name zstd lz4)
  pkg_check_modules(${name} REQUIRED lib${name})
  find_library(UMTUNE_${name}_ARCHIVE lib${name}.a HINTS ${${name}_LIBDIR} REQUIRED) # -dev or -static
  add_library(umt_${name} INTERFACE)
  target_include_directories(umt_${name} SYSTEM INTERFACE ${${name}_INCLUDE_DIRS})
  target_link_libraries(umt_${name} INTERFACE ${UMTUNE_${name}_ARCHIVE} Threads::Threads)
endforeach()

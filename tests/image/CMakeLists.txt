if(NOT UMTUNE_CUDA)
  return()
endif()

# Builds sample.cu with these flags, as NAME.
function(sample_image name)
  add_custom_command(OUTPUT ${name} DEPENDS sample.cu
    COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/sample.cu -o ${name})
  target_sources(image_test PRIVATE ${name})
endfunction()

# The same, and again with a __managed__ variable as NAME.managed.
function(sample_images name)
  sample_image(${name} ${ARGN})
  sample_image(${name}.managed -DDECLARES ${ARGN})
endfunction()

umt_unit_test(image_test SOURCES image_test.c USES umt_image umt_cuda_headers)
target_compile_definitions(image_test PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")

# Before 12.8 there is one packing, LZ4.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  set(as_lz4 --compress-mode=speed)
  set(as_zstd --compress-mode=size)
endif()
sample_images(text -ptx -arch=sm_80)
sample_images(cubin -cubin -arch=sm_80)
sample_image(lines -cubin -lineinfo -arch=sm_80)
sample_image(limited -fatbin -maxrregcount=40 -arch=sm_80)
sample_images(plain -fatbin -no-compress -gencode arch=compute_75,code=compute_75
  -gencode arch=compute_80,code=compute_80 -gencode arch=compute_90a,code=compute_90a)
sample_images(lz4 -fatbin -Xfatbin=-compress-all ${as_lz4} -arch=sm_80)
sample_images(zstd -fatbin -Xfatbin=-compress-all ${as_zstd} -arch=sm_80)
sample_images(relocatable -fatbin -rdc=true -gencode arch=compute_80,code=sm_80)
sample_image(intermediate -fatbin -rdc=true -gencode arch=compute_80,code=lto_80)
sample_image(older_ptx -fatbin -gencode arch=compute_90,code=sm_90 -gencode arch=compute_75,code=compute_75)
sample_image(generic_ptx -fatbin -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_90,code=compute_90)
sample_image(built_from_older -fatbin -gencode arch=compute_75,code=sm_90
  -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=compute_80)
sample_image(options -fatbin -arch=sm_80 -fmad=false -lineinfo -Xptxas=-dlcm=cg,-O3,-warn-spills)

umt_test_program(image_survey SOURCES image_survey.c USES umt_image)

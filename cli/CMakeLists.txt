# A source in gpu/ needs a CUDA toolkit; its command is left out of a build without one.
file(GLOB sources CONFIGURE_DEPENDS *.c commands/*.c common/*.c process/*.c report/*.c tuning/*.c)
if(UMTUNE_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
  include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  umt_embed_ptx(traffic gpu/traffic.cu)
  umt_embed_ptx(selftest_kernel gpu/selftest_kernel.cu)
endif()

add_executable(umtune ${sources} ${gpu_sources})
foreach(library support plans recording import model ptxrewrite driver cupti hints traffic_ptx selftest_kernel_ptx)
  target_link_libraries(umtune PRIVATE $<TARGET_NAME_IF_EXISTS:umt_${library}>)
endforeach()

# What `cmake --install` and the wheel hold. The command finds all else from its own place, so an
# installation can be moved:
#
#   bin/umtune, bin/umtune-WORKLOAD   lib/libumtune-preload.so   lib/cmake/umtune/
#   include/umtune.h                  share/umtune/python/umtune/   share/umtune/chart.min.js

if(SKBUILD)
  # pip puts these in its environment's bin/ and root, and the Python package in site-packages.
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(root ${SKBUILD_DATA_DIR}/)
else()
  set(programs bin)
  set(root "")
  install(DIRECTORY analysis/umtune DESTINATION share/umtune/python PATTERN __pycache__ EXCLUDE)
endif()

foreach(target umtune umtune-preload umtune-louvain umtune-pcstable umtune-multihit umtune-gp)
  if(TARGET ${target})
    # MPI often lies where the loader does not look.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} RUNTIME DESTINATION ${programs} LIBRARY DESTINATION ${root}lib)
  endif()
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(umtuneConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/umtuneConfig.cmake ${PROJECT_BINARY_DIR}/umtuneConfigVersion.cmake
        DESTINATION ${root}lib/cmake/umtune)
install(FILES include/umtune.h DESTINATION ${root}include)
install(FILES ${PROJECT_BINARY_DIR}/share/umtune/chart.min.js DESTINATION ${root}share/umtune OPTIONAL)
install(FILES LICENSE NOTICE DESTINATION ${root}share/doc/umtune)

# find_package(umtune) gives the header-only target umtune::umtune, for umtune.h.
if(NOT TARGET umtune::umtune)
  get_filename_component(_umtune_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(umtune::umtune INTERFACE IMPORTED)
  set_target_properties(umtune::umtune PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_umtune_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  unset(_umtune_prefix)
endif()

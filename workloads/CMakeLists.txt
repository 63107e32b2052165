include(${PROJECT_SOURCE_DIR}/cmake/Instrument.cmake)
umt_add_subfolders()

# The command looks for the package in ../share/umtune/python, in the build tree as when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/umtune/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/umtune ${PROJECT_BINARY_DIR}/share/umtune/python/umtune SYMBOLIC)

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(UMTUNE_UNBUILT_TESTS "" CACHE STRING "Folders of tests/ whose programs are not built")
umt_add_subfolders(${UMTUNE_UNBUILT_TESTS})

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
umt_add_subfolders()

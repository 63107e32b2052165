umt_add_subfolders()

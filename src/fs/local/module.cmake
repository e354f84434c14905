ladle_plugin(fs_driver local_driver)

ladle_plugin(db_driver)

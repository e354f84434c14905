ladle_needs(sqlite3)
ladle_plugin(db_driver sqlite_driver)

ladle_needs(libpq)
ladle_plugin(db_driver postgres_driver)

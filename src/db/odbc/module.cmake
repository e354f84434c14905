ladle_needs(odbc odbcinst)
ladle_plugin(db_driver odbc_driver)

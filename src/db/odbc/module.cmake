ladle_needs(odbc odbcinst)
ladle_plugin(db_driver odbc_driver)
ladle_plugin(db_loader odbc_loader)

ladle_needs(libmariadb libcrypto)
ladle_plugin(db_driver mysql_driver)

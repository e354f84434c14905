ladle_plugin(db_loader mysql_loader)

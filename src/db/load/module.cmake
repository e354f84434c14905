ladle_plugin(db_loader)

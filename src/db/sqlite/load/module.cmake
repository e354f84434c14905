ladle_plugin(db_loader sqlite_loader)

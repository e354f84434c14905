ladle_plugin(format)

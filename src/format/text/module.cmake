ladle_plugin(format text_format)

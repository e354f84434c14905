ladle_plugin(format sequence_format)

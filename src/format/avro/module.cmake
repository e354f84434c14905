ladle_plugin(format avro_format)

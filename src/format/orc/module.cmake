ladle_protobuf(orc.proto)
ladle_plugin(format orc_format)

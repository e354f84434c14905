ladle_protobuf(orc.proto)
ladle_plugin(format orc_format)
find_library(CCTZ cctz REQUIRED) # for ../named_zone.cc
target_link_libraries(core PUBLIC ${CCTZ})

ladle_plugin(format)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/named_zone.cc PROPERTIES
  COMPILE_OPTIONS -fexceptions)

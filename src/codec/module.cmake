ladle_needs(libbrotlidec libdeflate libisal liblz4 libzstd snappy)
find_package(BZip2 REQUIRED)
target_link_libraries(core PUBLIC BZip2::BZip2 ${CMAKE_DL_LIBS})
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/snappy.cc PROPERTIES COMPILE_OPTIONS -fexceptions)

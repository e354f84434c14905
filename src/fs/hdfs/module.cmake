ladle_needs(libisal)
ladle_plugin(fs_driver hdfs_driver)

# The tests feed this program through a pipe, to choose the moment at which a server fails.
if(LADLE_SANITIZE)
  add_executable(copy_file bench/copy_file.c)
  target_link_libraries(copy_file PRIVATE core)
endif()

# The program; and, on request, the examples and what the benchmarks time it against.

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ladle ${program_sources})
target_link_libraries(ladle PRIVATE core)
add_custom_command(TARGET ladle POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink ladle sqoop)
install(TARGETS ladle)

add_custom_target(bench_programs)
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c examples/*.c)
foreach(source ${bench_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE core)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
  add_dependencies(bench_programs ${name})
endforeach()

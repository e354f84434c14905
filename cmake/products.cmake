# The program and its manual; and, on request, the examples and what the benchmarks time it against.

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ladle ${program_sources})
target_link_libraries(ladle PRIVATE core)
add_custom_command(TARGET ladle POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink ladle sqoop)
install(TARGETS ladle)

# Installs what `ladle help TOPIC` prints.
function(ladle_document topic name folder)
  add_custom_command(OUTPUT share/${topic}.txt DEPENDS ladle
    COMMAND ${CMAKE_COMMAND} -E make_directory share
    COMMAND ladle help ${topic} > share/${topic}.txt)
  add_custom_target(${topic}_document ALL DEPENDS share/${topic}.txt)
  install(FILES ${CMAKE_BINARY_DIR}/share/${topic}.txt RENAME ${name}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

ladle_document(man ladle.1 man/man1)
ladle_document(bash ladle bash-completion/completions)
ladle_document(zsh _ladle zsh/site-functions)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC)

add_custom_target(bench_programs)
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c examples/*.c)
foreach(source ${bench_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE core)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
  add_dependencies(bench_programs ${name})
endforeach()

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# As an archive, so that each test links only what it uses.
add_library(core_archive STATIC)
target_link_libraries(core_archive PUBLIC core)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE core_archive PkgConfig::cmocka)
endforeach()

file(GLOB fuzz_targets CONFIGURE_DEPENDS ../fuzz/target*.c)
target_sources(test_parsers PRIVATE ${fuzz_targets})

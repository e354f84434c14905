# LADLE_CHECK=fuzz builds the parsers for libFuzzer, with clang; LADLE_CHECK=threads builds the
# program under ThreadSanitizer. `make fuzz` and `make races` use them.

set(LADLE_CHECK "" CACHE STRING "fuzz, threads or nothing")

if(LADLE_CHECK STREQUAL "threads")
  target_compile_options(core PUBLIC -O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(LADLE_CHECK STREQUAL "fuzz")
  get_target_property(sources core SOURCES)
  list(FILTER sources EXCLUDE REGEX "/src/(api|engine|jobs|tools|transfer)/")
  set_target_properties(core PROPERTIES SOURCES "${sources}")
  # An empty slice is NULL plus zero, which clang alone counts as an overflow.
  target_compile_options(core PUBLIC -O1 -fno-sanitize-recover=all
    -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow)
  file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/target*.c)
  add_executable(fuzzer tests/fuzz/fuzzer.c ${sources})
  target_link_libraries(fuzzer PRIVATE core)
  target_link_options(fuzzer PRIVATE -fsanitize=address,undefined,fuzzer)
endif()

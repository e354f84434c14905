cmake_minimum_required(VERSION 3.20)
project(ladle VERSION 0.1.0 LANGUAGES C CXX)

option(LADLE_SANITIZE "Build under ASan and UBSan, with the unit tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla
  $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes> $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
  $<$<COMPILE_LANGUAGE:C>:-Werror=implicit-function-declaration>
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
add_compile_definitions(_GNU_SOURCE LADLE_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed)
if(LADLE_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/modules.cmake)
include(cmake/checks.cmake)

if(LADLE_SANITIZE)
  add_subdirectory(tests/unit)
else()
  include(cmake/products.cmake)
  include(cmake/library.cmake)
endif()

# Builds everything under src/, but for the program's own folder, into the object library `core`.
# A folder's module.cmake names the libraries that it needs and the tables that it offers.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(GENERATED ${CMAKE_BINARY_DIR}/generated)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c src/*.cc)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS src/module.cmake)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")

# -DLADLE_ODBC=OFF leaves out src/db/odbc and the libraries that only it needs; and so on.
foreach(folder db/mysql db/postgres db/odbc fs/hdfs fs/s3)
  get_filename_component(name ${folder} NAME)
  string(TOUPPER LADLE_${name} switch)
  option(${switch} "Build src/${folder}" ON)
  if(NOT ${switch})
    list(FILTER core_sources EXCLUDE REGEX "/src/${folder}/")
    list(FILTER modules EXCLUDE REGEX "/src/${folder}/")
  endif()
endforeach()

add_library(core OBJECT ${core_sources})
target_include_directories(core PUBLIC src include)
target_include_directories(core SYSTEM PUBLIC ${GENERATED})
target_link_libraries(core PUBLIC Threads::Threads m)

# Links the named pkg-config packages.
function(ladle_needs)
  foreach(package ${ARGN})
    if(NOT TARGET PkgConfig::${package})
      pkg_check_modules(${package} QUIET REQUIRED IMPORTED_TARGET GLOBAL ${package})
      target_link_libraries(core PUBLIC PkgConfig::${package})
    endif()
  endforeach()
endfunction()

# Compiles the named .proto files of the calling folder; include the result as "NAME.pb-c.h".
function(ladle_protobuf)
  find_program(PROTOC_C protoc-c REQUIRED)
  ladle_needs(libprotobuf-c)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME_WE)
    set(made ${GENERATED}/${name}.pb-c.c ${GENERATED}/${name}.pb-c.h)
    add_custom_command(OUTPUT ${made} DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${file}
      COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_LIST_DIR} --c_out=${GENERATED} ${file})
    target_sources(core PRIVATE ${made})
  endforeach()
endfunction()

# Lists constant tables of functions of one type. "plugins/TYPE.h" declares them, and defines
# TYPE_PLUGINS as the list of their addresses, each followed by a comma.
function(ladle_plugin type)
  set_property(GLOBAL APPEND PROPERTY plugin_types ${type})
  set_property(GLOBAL APPEND PROPERTY plugins_${type} ${ARGN})
endfunction()

foreach(module ${modules})
  include(${module})
endforeach()

get_property(types GLOBAL PROPERTY plugin_types)
list(REMOVE_DUPLICATES types)
foreach(type ${types})
  get_property(tables GLOBAL PROPERTY plugins_${type})
  string(TOUPPER ${type} macro)
  set(declarations "")
  set(addresses "")
  foreach(table ${tables})
    string(APPEND declarations "extern const ${type} ${table};\n")
    string(APPEND addresses " &${table},")
  endforeach()
  file(CONFIGURE OUTPUT ${GENERATED}/plugins/${type}.h
    CONTENT "${declarations}#define ${macro}_PLUGINS${addresses}\n")
endforeach()

# libladle, shared and static, with its pkg-config and CMake package files. Only the names that
# start with ladle_ are visible in either.

include(CMakePackageConfigHelpers)

file(CONFIGURE OUTPUT ${GENERATED}/exports.map CONTENT "{ global: ladle_*; local: *; };\n")
add_library(shared SHARED $<TARGET_OBJECTS:core>)
target_link_libraries(shared PRIVATE $<TARGET_PROPERTY:core,LINK_LIBRARIES>)
target_link_options(shared PRIVATE LINKER:--version-script=${GENERATED}/exports.map LINKER:-z,defs)
target_include_directories(shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(shared PROPERTIES OUTPUT_NAME ladle EXPORT_NAME ladle
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# One object, so that the names which its parts share can be made local; C++'s unique symbols can
# only be once they are weak.
add_custom_command(OUTPUT libladle.a DEPENDS core $<TARGET_OBJECTS:core> COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${GENERATED}/ladle.o $<TARGET_OBJECTS:core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z*fast_float* --weaken-symbol=_Z*dragonbox*
          --weaken-symbol=_ZZ* --weaken-symbol=_ZGVZ* ${GENERATED}/ladle.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=ladle_* ${GENERATED}/ladle.o
  COMMAND ${CMAKE_AR} rcs libladle.a ${GENERATED}/ladle.o VERBATIM)
add_custom_target(static ALL DEPENDS libladle.a)

# What a program that links the archive has to link too.
set(private_libraries -pthread -lstdc++)
get_target_property(dependencies core LINK_LIBRARIES)
foreach(dependency ${dependencies})
  if(dependency MATCHES "^PkgConfig::(.*)")
    list(APPEND private_libraries ${${CMAKE_MATCH_1}_LDFLAGS})
  elseif(IS_ABSOLUTE ${dependency})
    list(APPEND private_libraries ${dependency})
  elseif(dependency STREQUAL "BZip2::BZip2")
    list(APPEND private_libraries ${BZIP2_LIBRARIES})
  elseif(NOT TARGET ${dependency} AND NOT dependency MATCHES "::")
    list(APPEND private_libraries -l${dependency})
  endif()
endforeach()
list(REMOVE_DUPLICATES private_libraries)
list(JOIN private_libraries " " private_libraries)
file(RELATIVE_PATH to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
file(CONFIGURE OUTPUT ladle.pc @ONLY CONTENT [[
prefix=${pcfiledir}/@to_prefix@
libdir=${prefix}/@CMAKE_INSTALL_LIBDIR@

Name: ladle
Description: Moves tables between databases and files
Version: @PROJECT_VERSION@
Cflags: -I${prefix}/@CMAKE_INSTALL_INCLUDEDIR@
Libs: -L${libdir} -lladle
Libs.private: @private_libraries@
]])

write_basic_package_version_file(ladle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS shared EXPORT ladle)
install(EXPORT ladle FILE ladle-config.cmake NAMESPACE ladle::
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ladle)
install(FILES ${CMAKE_BINARY_DIR}/ladle-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ladle)
install(FILES ${CMAKE_BINARY_DIR}/libladle.a TYPE LIB)
install(FILES ${CMAKE_BINARY_DIR}/ladle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/ladle.h include/ladle_arrow.h TYPE INCLUDE)

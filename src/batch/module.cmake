ladle_needs(simdjson)
find_package(dragonbox REQUIRED)
find_package(FastFloat REQUIRED)
target_link_libraries(core PUBLIC dragonbox::dragonbox FastFloat::fast_float)

find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(pushpop ${sources})
pushpop_layer_includes(pushpop PRIVATE)
set_target_properties(pushpop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(pushpop PRIVATE PUSHPOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(pushpop PRIVATE
  pushpop_trace pushpop_analysis pushpop_export pushpop_settings
  CLI11::CLI11 PkgConfig::HTTPLIB Threads::Threads)

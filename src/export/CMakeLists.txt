find_package(SQLite3 REQUIRED)
find_path(PUSHPOP_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(PUSHPOP_RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)

pushpop_layer(pushpop_export)
target_include_directories(pushpop_export SYSTEM
  PUBLIC ${PUSHPOP_RAPIDJSON_INCLUDE_DIR}
  PRIVATE ${PUSHPOP_PROTOZERO_INCLUDE_DIR} ${PUSHPOP_UTFCPP_INCLUDE_DIR})
target_link_libraries(pushpop_export PUBLIC pushpop_trace pushpop_analysis PRIVATE SQLite::SQLite3)

file(GLOB page_files CONFIGURE_DEPENDS html/page/*)
set(page_header ${CMAKE_CURRENT_BINARY_DIR}/generated/html_page.hpp)
add_custom_command(OUTPUT ${page_header}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page_header} -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed_page.cmake
  DEPENDS html/embed_page.cmake ${page_files} VERBATIM)
target_sources(pushpop_export PRIVATE ${page_header})
target_include_directories(pushpop_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

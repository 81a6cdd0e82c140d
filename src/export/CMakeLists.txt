find_package(SQLite3 REQUIRED)
find_path(PUSHPOP_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(PUSHPOP_RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)

pushpop_layer(pushpop_export)
target_include_directories(pushpop_export SYSTEM
  PUBLIC ${PUSHPOP_RAPIDJSON_INCLUDE_DIR}
  PRIVATE ${PUSHPOP_PROTOZERO_INCLUDE_DIR} ${PUSHPOP_UTFCPP_INCLUDE_DIR})
target_link_libraries(pushpop_export PUBLIC pushpop_trace pushpop_analysis PRIVATE SQLite::SQLite3)

include(html/embed_page.cmake)
target_include_directories(pushpop_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

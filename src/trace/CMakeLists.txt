find_package(fmt REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(PUSHPOP_UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(PUSHPOP_RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)

pushpop_layer(pushpop_trace)
target_include_directories(pushpop_trace SYSTEM
  PRIVATE ${PUSHPOP_UTFCPP_INCLUDE_DIR} ${PUSHPOP_RAPIDJSON_INCLUDE_DIR})
target_link_libraries(pushpop_trace
  PUBLIC fmt::fmt pushpop_format pushpop_settings
  PRIVATE SQLite::SQLite3 Threads::Threads)

find_path(PUSHPOP_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

pushpop_layer(pushpop_analysis)
target_include_directories(pushpop_analysis SYSTEM PRIVATE ${PUSHPOP_XXHASH_INCLUDE_DIR})
target_link_libraries(pushpop_analysis PUBLIC pushpop_trace PRIVATE Threads::Threads)

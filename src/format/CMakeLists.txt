find_path(PUSHPOP_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(pushpop_format INTERFACE)
pushpop_layer_includes(pushpop_format INTERFACE)
target_include_directories(pushpop_format SYSTEM INTERFACE ${PUSHPOP_XXHASH_INCLUDE_DIR})

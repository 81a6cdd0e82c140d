# What the command and the recorder must agree on, other than the bytes on disk. Header-only, and
# free of allocation, since the recorder uses it.
add_library(pushpop_settings INTERFACE)
pushpop_layer_includes(pushpop_settings INTERFACE)
target_link_libraries(pushpop_settings INTERFACE pushpop_format)

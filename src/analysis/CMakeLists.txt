pushpop_layer(pushpop_analysis)
target_link_libraries(pushpop_analysis PUBLIC pushpop_trace PRIVATE Threads::Threads)

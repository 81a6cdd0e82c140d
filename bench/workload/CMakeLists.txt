pushpop_benchmark(bench_nvtx nvtx.cpp)

find_package(LTTngUST 2.13 QUIET)
if(LTTngUST_FOUND)
  pushpop_benchmark(bench_lttng lttng.cpp)
  target_link_libraries(bench_lttng PRIVATE LTTng::UST)
endif()

# By default Tracy's client listens on every interface and announces itself to the network.
find_package(Tracy CONFIG QUIET NO_DEFAULT_PATH PATHS $ENV{PUSHPOP_TRACY})
if(Tracy_FOUND)
  get_target_property(options Tracy::TracyClient INTERFACE_COMPILE_DEFINITIONS)
  if(TRACY_ONLY_LOCALHOST IN_LIST options AND TRACY_NO_BROADCAST IN_LIST options)
    pushpop_benchmark(bench_tracy tracy.cpp)
    target_link_libraries(bench_tracy PRIVATE Tracy::TracyClient)
  else()
    message(WARNING "Tracy is left out: it lacks TRACY_ONLY_LOCALHOST or TRACY_NO_BROADCAST")
  endif()
endif()

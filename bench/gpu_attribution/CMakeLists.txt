if(TARGET fake_cupti_13)
  pushpop_benchmark(bench_model model.cpp)
  target_link_libraries(bench_model PRIVATE fake_cupti_13)
endif()

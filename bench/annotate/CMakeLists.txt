if(EXISTS ${PUSHPOP_NVTX_INCLUDE_DIR}/nvtx3/nvtx3.hpp)
  pushpop_benchmark(bench_annotate macros.cpp)
  # Loops of a few instructions take twice as long when they straddle a fetch block.
  target_compile_options(bench_annotate PRIVATE -falign-functions=64 -falign-loops=64)
endif()

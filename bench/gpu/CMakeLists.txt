include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)

if(PUSHPOP_NVCC AND PUSHPOP_CUPTI_INCLUDE_DIR AND PUSHPOP_CUPTI_LIBRARY)
  pushpop_cuda_program(bench_launches launches.cu -O2)
  pushpop_plugin(bench_bare_cupti bare_cupti.cpp)
  target_compile_options(bench_bare_cupti PRIVATE -O2)
  target_include_directories(bench_bare_cupti SYSTEM PRIVATE
    ${PUSHPOP_CUPTI_INCLUDE_DIR} ${PUSHPOP_CUDA_INCLUDE_DIR})
  target_link_libraries(bench_bare_cupti PRIVATE ${PUSHPOP_CUPTI_LIBRARY})
endif()

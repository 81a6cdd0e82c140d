include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)

if(PUSHPOP_CUDA_INCLUDE_DIR)
  add_library(fake_cuda_driver SHARED fake_driver.cpp)
  target_include_directories(fake_cuda_driver SYSTEM PUBLIC ${PUSHPOP_CUDA_INCLUDE_DIR})
  set_target_properties(fake_cuda_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR}/fake-driver)

  # It has no run path, so LD_LIBRARY_PATH chooses between the fake driver and the real one.
  pushpop_program(cuda_driver_cases driver_cases.cpp)
  target_link_libraries(cuda_driver_cases PRIVATE fake_cuda_driver GTest::gtest_main)
  set_target_properties(cuda_driver_cases PROPERTIES SKIP_BUILD_RPATH ON)
endif()

pushpop_program(cuda_host_cases host_cases.cpp)
target_link_libraries(cuda_host_cases PRIVATE GTest::gtest_main)

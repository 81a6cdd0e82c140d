cmake_minimum_required(VERSION 3.22)
project(pushpop VERSION 0.1.0 LANGUAGES C CXX)

option(PUSHPOP_BUILD_TOOLS "Build the recorder and the pushpop command" ${PROJECT_IS_TOP_LEVEL})
option(PUSHPOP_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)

include(GNUInstallDirs)
include(cmake/Nvtx.cmake)

add_library(pushpop_headers INTERFACE)
add_library(pushpop::headers ALIAS pushpop_headers)
target_include_directories(pushpop_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(pushpop_headers INTERFACE cxx_std_17)
target_link_libraries(pushpop_headers INTERFACE pushpop::nvtx ${CMAKE_DL_LIBS})

if(PUSHPOP_BUILD_TOOLS)
  include(cmake/Build.cmake)
  pushpop_add_subdirectories(src)
  if(PUSHPOP_BUILD_TESTS)
    enable_testing()
    include(cmake/Testing.cmake)
    pushpop_add_subdirectories(tests examples bench)
  endif()
endif()

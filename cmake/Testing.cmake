# Functions for tests/, examples/ and bench/. All they build lands in <build>/programs.
find_package(GTest REQUIRED)
set(PUSHPOP_PROGRAM_DIR ${PROJECT_BINARY_DIR}/programs)

# pushpop_program(<name> <source>...): an NVTX client for a test, an example or a benchmark.
function(pushpop_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE pushpop::headers Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR})
endfunction()

# pushpop_plugin(<name> <source>...): the same as lib<name>.so.
function(pushpop_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE pushpop::headers Threads::Threads)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR})
endfunction()

# pushpop_unit_test(<name> <source>...): a GoogleTest program that CTest runs.
function(pushpop_unit_test name)
  pushpop_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

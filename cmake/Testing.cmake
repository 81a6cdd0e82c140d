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

# pushpop_benchmark(<name> <source>...): a program that is timed, so optimised in every build. It
# can include "bench/timing.hpp".
function(pushpop_benchmark name)
  pushpop_program(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O2)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

# pushpop_fuzzer(<name> <source>...): the sources define LLVMFuzzerTestOneInput. `./dev fuzz` links
# them with libFuzzer; other builds only compile them.
function(pushpop_fuzzer name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE pushpop::headers Threads::Threads)
endfunction()

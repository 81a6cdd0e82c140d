# Functions for tests/, examples/ and bench/. All they build lands in <build>/programs.
find_package(GTest REQUIRED)
set(PUSHPOP_PROGRAM_DIR ${PROJECT_BINARY_DIR}/programs)
set(PUSHPOP_FUZZ_SECONDS "" CACHE STRING "If set, link the fuzzers, and run each for this long")

# Test code runs briefly, so it is compiled the quickest way, and keeps its assertions.
function(pushpop_configure_test_code name)
  target_link_libraries(${name} PRIVATE pushpop::headers Threads::Threads)
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:-O0;-UNDEBUG>")
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR} LIBRARY_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR})
endfunction()

# pushpop_program(<name> <source>...): an NVTX client for a test or an example.
function(pushpop_program name)
  add_executable(${name} ${ARGN})
  pushpop_configure_test_code(${name})
endfunction()

# pushpop_plugin(<name> <source>...): the same as lib<name>.so.
function(pushpop_plugin name)
  add_library(${name} MODULE ${ARGN})
  pushpop_configure_test_code(${name})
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
  target_compile_options(${name} PRIVATE -O2 -DNDEBUG)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

# pushpop_fuzzer(<name> <source>...): the sources define LLVMFuzzerTestOneInput. `./dev fuzz` links
# them with libFuzzer and starts from the files in corpus/<name>, if any. Other builds only compile.
add_custom_target(fuzzers)
function(pushpop_fuzzer name)
  if(NOT PUSHPOP_FUZZ_SECONDS)
    add_library(${name} OBJECT ${ARGN})
    pushpop_configure_test_code(${name})
    return()
  endif()
  pushpop_program(${name} ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
  set(work ${PROJECT_BINARY_DIR}/findings/${name})
  file(MAKE_DIRECTORY ${work}/corpus)
  file(GLOB seeds ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  add_test(NAME ${name} WORKING_DIRECTORY ${work}
    COMMAND ${name} -max_total_time=${PUSHPOP_FUZZ_SECONDS} -timeout=10 corpus ${seeds})
  set_tests_properties(${name} PROPERTIES LABELS fuzz)
endfunction()

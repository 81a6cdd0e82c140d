# Not a pushpop_program(), so that `./dev demo` needs none of the tests' dependencies.
add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE pushpop::nvtx Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

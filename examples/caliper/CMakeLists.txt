if(TARGET pushpop_caliper)
  pushpop_program(example_caliper solver.cpp)
  target_link_libraries(example_caliper PRIVATE pushpop::caliper)
endif()

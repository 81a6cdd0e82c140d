if(TARGET pushpop_caliper)
  pushpop_program(caliper_client client.cpp)
  target_link_libraries(caliper_client PRIVATE pushpop::caliper)
endif()

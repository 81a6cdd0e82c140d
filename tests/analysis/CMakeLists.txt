pushpop_unit_test(analysis_test analysis_test.cpp)
target_link_libraries(analysis_test PRIVATE pushpop_analysis)

pushpop_program(analysis_scenes scenes.cpp)

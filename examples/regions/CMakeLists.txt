pushpop_program(example_regions framework.cpp)

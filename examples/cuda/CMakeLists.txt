pushpop_program(example_cuda read_anywhere.cpp)

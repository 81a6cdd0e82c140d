pushpop_program(example_annotate reader.cpp)

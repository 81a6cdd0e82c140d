pushpop_program(annotate_scenes scenes.cpp)

pushpop_program(annotate_scenes scenes.cpp)
pushpop_plugin(annotate_core_tool core_tool.cpp)

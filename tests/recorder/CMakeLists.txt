pushpop_program(actor actor.cpp)
pushpop_program(stress stress.cpp)
# So that a kill or a signal lands in the recorder more often than in the loop around it.
target_compile_options(stress PRIVATE -O1)
pushpop_plugin(recorder_plugin plugin.c)

pushpop_recorder_library(crashing_recorder)
target_sources(crashing_recorder PRIVATE crash_point.cpp)
target_compile_definitions(crashing_recorder PRIVATE PUSHPOP_CRASH_POINTS)
set_target_properties(crashing_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PUSHPOP_PROGRAM_DIR}
  UNITY_BUILD ${PUSHPOP_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)

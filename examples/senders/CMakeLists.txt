include(${PROJECT_SOURCE_DIR}/cmake/Senders.cmake)

pushpop_cccl_program(example_senders pipeline.cu)

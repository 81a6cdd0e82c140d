# The parts of the CUDA toolkit that some tests and benchmarks use. Each may be missing.
include_guard(GLOBAL)

set(hints HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_program(PUSHPOP_NVCC nvcc ${hints} PATH_SUFFIXES bin)
find_path(PUSHPOP_CUDA_INCLUDE_DIR cuda.h ${hints} PATH_SUFFIXES include)
find_path(PUSHPOP_CUPTI_INCLUDE_DIR cupti.h ${hints} PATH_SUFFIXES include extras/CUPTI/include)
find_library(PUSHPOP_CUPTI_LIBRARY cupti ${hints} PATH_SUFFIXES lib64 extras/CUPTI/lib64)
set(PUSHPOP_CUDA_ARCHITECTURE sm_75 CACHE STRING "nvcc's -arch; newer GPUs run it through PTX")

# pushpop_cuda_program(<name> <source> [<nvcc option>...]): as pushpop_program(), built by nvcc.
# CMake's own CUDA support would add its compiler checks to every configuration.
function(pushpop_cuda_program name source)
  set(program ${PUSHPOP_PROGRAM_DIR}/${name})
  cmake_path(ABSOLUTE_PATH source)
  file(MAKE_DIRECTORY ${PUSHPOP_PROGRAM_DIR})
  add_custom_command(OUTPUT ${program} DEPENDS ${source} DEPFILE ${name}.d VERBATIM
    COMMAND ${PUSHPOP_NVCC} -std=c++20 -arch=${PUSHPOP_CUDA_ARCHITECTURE} ${ARGN}
            -I${PROJECT_SOURCE_DIR}/include -MD -MF ${name}.d ${source} -o ${program} -ldl)
  add_custom_target(${name} ALL DEPENDS ${program})
endfunction()

# The sender libraries that senders.hpp is tested with. Each may be missing.
include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

find_path(PUSHPOP_CCCL_INCLUDE_DIR cuda/experimental/execution.cuh PATH_SUFFIXES cccl)
find_path(PUSHPOP_STDEXEC_INCLUDE_DIR stdexec/execution.hpp)

# pushpop_cccl_program(<name> <source>): CCCL's senders need nvcc, even for work on the host.
function(pushpop_cccl_program name source)
  if(PUSHPOP_CCCL_INCLUDE_DIR AND PUSHPOP_NVCC)
    pushpop_cuda_program(${name} ${source} -x cu -I${PUSHPOP_CCCL_INCLUDE_DIR})
  endif()
endfunction()

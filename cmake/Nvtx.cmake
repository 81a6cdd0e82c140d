# Defines pushpop::nvtx, NVIDIA's NVTX 3 headers. The installed package includes this file too.

# Where a CUDA toolkit may be. `./dev` makes .deps/cuda only if the machine's own will not do.
set(PUSHPOP_CUDA_ROOTS
  ${CMAKE_CURRENT_LIST_DIR}/../.deps/cuda ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
find_path(PUSHPOP_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
  HINTS ${PUSHPOP_CUDA_ROOTS} ${CUDAToolkit_INCLUDE_DIRS}
  PATHS /usr/local/cuda ${_pushpop_nvtx_of_build}
  PATH_SUFFIXES include nvidia/cu13/include  # the latter in a Python environment
  DOC "The folder that holds nvtx3/nvToolsExt.h")

if(NOT TARGET pushpop::nvtx)
  add_library(pushpop::nvtx INTERFACE IMPORTED GLOBAL)
  if(PUSHPOP_NVTX_INCLUDE_DIR)
    target_include_directories(pushpop::nvtx INTERFACE ${PUSHPOP_NVTX_INCLUDE_DIR})
  else()
    message(STATUS "pushpop: no NVTX headers, so only code built with PUSHPOP_DISABLE compiles. "
      "Set PUSHPOP_NVTX_INCLUDE_DIR to the folder that holds nvtx3/nvToolsExt.h.")
  endif()
endif()

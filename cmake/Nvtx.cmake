# Defines pushpop::nvtx, NVIDIA's NVTX 3 headers.
find_path(PUSHPOP_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include REQUIRED)
add_library(pushpop::nvtx INTERFACE IMPORTED GLOBAL)
target_include_directories(pushpop::nvtx INTERFACE ${PUSHPOP_NVTX_INCLUDE_DIR})

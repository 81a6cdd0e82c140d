// The handlers of pushes that carry blobs. They take the common case themselves (one small blob
// with no pointers, a known label, room in the block), and pass the rest to push_pop.hpp.
#pragma once

#include <nvtx3/nvToolsExtPayload.h>

#include <cstddef>

namespace pushpop::recorder {

/// For attributes that are whole, and whose payload is of no scalar type.
int push_with_blobs(nvtxDomainHandle_t handle, const nvtxEventAttributes_t* attributes);

int on_push_payload(nvtxDomainHandle_t handle, const nvtxPayloadData_t* blobs, std::size_t count);

}  // namespace pushpop::recorder

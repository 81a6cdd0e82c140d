// NVTX names a stream by its handle, which is reused; GPU work has its id, which is not.
#pragma once

#include <cstdint>
#include <string_view>

namespace pushpop::recorder::cupti {

/// The handle of a context's default stream is 0.
void add_stream(std::uint64_t handle, std::uint32_t id);

/// Does nothing unless `type`, an NVTX resource type, is a stream's and CUPTI has reported it.
void name_stream(std::uint32_t type, std::uint64_t handle, std::string_view name);

}  // namespace pushpop::recorder::cupti

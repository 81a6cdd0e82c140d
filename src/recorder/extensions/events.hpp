// The calls whose whole event is a payload: those made at the time, and those submitted later.
#pragma once

#include <nvtx3/nvToolsExtPayload.h>

#include <cstddef>

namespace pushpop::recorder {

void on_mark_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* blobs, std::size_t count);
int on_pop_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* blobs, std::size_t count);
nvtxRangeId_t on_start_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* blobs,
                               std::size_t count);
void on_end_payload(nvtxDomainHandle_t domain, nvtxRangeId_t id, const nvtxPayloadData_t* blobs,
                    std::size_t count);

void on_event_submit(nvtxDomainHandle_t domain, const nvtxPayloadData_t* blobs, std::size_t count);
void on_event_batch_submit(nvtxDomainHandle_t domain, const nvtxEventBatch_t* batch);

}  // namespace pushpop::recorder

// The SYNC calls. A wait and a hold are each a start/end range that bears the lock's name.
#pragma once

#include <nvtx3/nvToolsExtSync.h>

namespace pushpop::recorder {

nvtxSyncUser_t on_lock_create(nvtxDomainHandle_t domain,
                              const nvtxSyncUserAttributes_t* attributes);
void on_lock_destroy(nvtxSyncUser_t handle);
void on_acquire_start(nvtxSyncUser_t handle);
void on_acquire_failed(nvtxSyncUser_t handle);
void on_acquire_success(nvtxSyncUser_t handle);
void on_releasing(nvtxSyncUser_t handle);

}  // namespace pushpop::recorder

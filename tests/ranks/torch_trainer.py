"""For torchrun: three steps in which rank 1 loads for as many ms as the argument says."""

import sys
import time

import nvtx
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
for _ in range(3):
    with nvtx.annotate("load_batch"):
        time.sleep(int(sys.argv[1]) / 1000 if dist.get_rank() == 1 else 0.01)
    with nvtx.annotate("all_reduce"):
        dist.all_reduce(torch.ones(8))
dist.destroy_process_group()

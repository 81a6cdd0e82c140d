"""One training step. With `before` or `after`, under torch.profiler, whose kernels it prints.

`before` starts the profiler before CUDA is initialised.
"""

import contextlib
import json
import sys

import torch


def profiler():
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def make_step():
    layers = [torch.nn.Linear(64, 64), torch.nn.LayerNorm(64), torch.nn.GELU()]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    batch = torch.randn(32, 64, device="cuda")

    def step():
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    step()
    return step


with contextlib.ExitStack() as stack:
    profile = stack.enter_context(profiler()) if "before" in sys.argv else None
    step = make_step()
    profile = stack.enter_context(profiler()) if "after" in sys.argv else profile
    with torch.cuda.nvtx.range("step"):
        step()
if profile:
    on_gpu = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(json.dumps([event.name for event in on_gpu]))

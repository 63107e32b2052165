"""Trains a model of 340 MiB in one of PyTorch's ways, and prints its losses and its peak."""

import json
import sys
from itertools import pairwise

import torch
from torch import nn
from torch.utils.data import DataLoader

way = sys.argv[1]
torch.manual_seed(0)
torch.cuda.memory._record_memory_history(max_entries=10**6, stacks="python")
widths = [2048] * 13 + [2560, 3072, 3584, 4096]  # so that the largest tensors differ
with torch.device("cuda"):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(*two), nn.Tanh()) for two in pairwise(widths)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
batches = torch.randn(4, 256, 2048)
batch = torch.empty(256, 2048, device="cuda")
forward = torch.compile(model) if way == "compile" else model


def step():
    optimizer.zero_grad()
    loss = forward(batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


def captured():
    batch.zero_()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    optimizer.zero_grad()
    with torch.cuda.graph(graph):
        loss = step()
    return lambda: graph.replay() or loss


def sizes_at_peak():
    """By PyTorch's own snapshot, largest first."""
    live, most = {}, []
    for event in torch.cuda.memory._snapshot()["device_traces"][0]:
        if event["action"] == "alloc":
            live[event["addr"]] = event["size"]
            most = max(most, list(live.values()), key=sum)
        elif event["action"] == "free_completed":
            live.pop(event["addr"], None)
    return sorted(most, reverse=True)


run = captured() if way == "graph" else step
if way == "workers":
    batches = DataLoader(batches.flatten(0, 1), batch_size=256, num_workers=2, pin_memory=True)
losses = []
for values in batches:
    batch.copy_(values, non_blocking=True)
    losses.append(run().item())
print(json.dumps({"losses": losses, "sizes_at_peak": sizes_at_peak()}))

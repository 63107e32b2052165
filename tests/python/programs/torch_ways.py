"""Trains a model of 256 MiB in one of PyTorch's ways, and prints its losses."""

import json
import sys

import torch
from torch import nn
from torch.utils.data import DataLoader

way = sys.argv[1]
torch.manual_seed(0)
with torch.device("cuda"):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(2048, 2048), nn.Tanh()) for _ in range(16)))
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


run = captured() if way == "graph" else step
if way == "workers":
    batches = DataLoader(batches.flatten(0, 1), batch_size=256, num_workers=2, pin_memory=True)
losses = []
for values in batches:
    batch.copy_(values, non_blocking=True)
    losses.append(run().item())
print(json.dumps({"losses": losses, "peak_bytes": torch.cuda.max_memory_allocated()}))

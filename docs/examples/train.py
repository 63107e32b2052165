"""Trains a stack of feed-forward blocks on random data. Its peak is about 2.8 GiB."""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        return x + self.down(self.up(x).relu_())


torch.manual_seed(0)
model = nn.ModuleDict({"layers": nn.Sequential(*(Block(1024) for _ in range(8)))}).cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
batch = torch.randn(8192, 1024, device="cuda")
for step in range(3):
    loss = model["layers"](batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step}: loss {loss.item():.6f}")

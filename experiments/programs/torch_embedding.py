"""Trains an embedding table and a linear layer with PyTorch, checked against the CPU."""

import time

import torch
from umtune import annotations

WORDS, WIDTH, CLASSES, BATCH, STEPS, RATE = 200_000, 64, 16, 8192, 5, 0.5


def train(device: str) -> tuple[torch.Tensor, float]:
    """The loss at each step, and the time of all steps but the first, which loads the kernels."""
    chance = torch.Generator().manual_seed(1)

    def parameter(name: str, *shape: int) -> torch.Tensor:
        values = torch.randn(*shape, generator=chance) / WIDTH**0.5
        if device == "cuda":
            annotations.name(name)
        return values.to(device).requires_grad_()

    table, weights = parameter("table", WORDS, WIDTH), parameter("weights", WIDTH, CLASSES)
    words = torch.randint(WORDS, (BATCH,), generator=chance).to(device)
    labels = words % CLASSES
    losses, ends = [], []
    for _ in range(STEPS):
        scores = torch.nn.functional.embedding(words, table) @ weights
        loss = torch.nn.functional.cross_entropy(scores, labels)
        gradients = torch.autograd.grad(loss, (table, weights))
        with torch.no_grad():
            table.sub_(gradients[0], alpha=RATE * BATCH)
            weights.sub_(gradients[1], alpha=RATE)
        losses.append(loss.item())
        ends.append(time.perf_counter())
    return torch.tensor(losses), ends[-1] - ends[0]


def main() -> None:
    losses, seconds = train("cuda")
    print(f"seconds {seconds:.6f}")
    torch.testing.assert_close(losses, train("cpu")[0], rtol=1e-3, atol=0)
    assert losses[-1] < losses[0]
    print("passed")


if __name__ == "__main__":
    main()

"""A softmax over rows in Triton, checked against PyTorch on the CPU. Its tensors have no names."""

import time

import torch
import triton
import triton.language as tl

ROWS, COLUMNS, STEPS = 8192, 1000, 20


@triton.jit
def softmax(result, scores, columns, width: tl.constexpr):
    lanes = tl.arange(0, width)
    at, inside = tl.program_id(0) * columns + lanes, lanes < columns
    row = tl.load(scores + at, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(result + at, weights / tl.sum(weights, axis=0), mask=inside)


def main() -> None:
    torch.manual_seed(1)
    on_host = torch.randn(ROWS, COLUMNS)
    scores = on_host.cuda()
    result = torch.empty_like(scores)

    def step() -> None:
        softmax[(ROWS,)](result, scores, COLUMNS, triton.next_power_of_2(COLUMNS))

    step()  # compiles it
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    print(f"seconds {time.perf_counter() - start:.6f}")

    torch.testing.assert_close(result.cpu(), on_host.softmax(dim=1))
    print("passed")


if __name__ == "__main__":
    main()

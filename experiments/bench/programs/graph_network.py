"""An AdamW step of a GraphSAGE network on a random graph."""

import torch
from job_runs import Step, main
from torch_geometric.nn import GraphSAGE
from torch_jobs import DEVICE, measure, training

VERTICES, ARCS, FEATURES, CLASSES = 500_000, 4_000_000, 128, 40


def sage(offload: bool) -> Step:
    with torch.device(DEVICE):
        model = GraphSAGE(FEATURES, 2 * FEATURES, num_layers=3, out_channels=CLASSES)
        features, arcs = torch.randn(VERTICES, FEATURES), torch.randint(VERTICES, (2, ARCS))
        labels = torch.randint(CLASSES, (VERTICES,))
    loss = torch.nn.CrossEntropyLoss()
    return training(model, lambda: loss(model(features, arcs), labels), offload)


if __name__ == "__main__":
    main(measure, sage)

"""PyTorch jobs with random weights, plain or with the library's own offloading. Prints JSON."""

import argparse
import contextlib
import gc
import json
import time
from collections.abc import Callable

import torch

Step = Callable[[], torch.Tensor]
DEVICE = "cuda"
VOCABULARY, HEAD_WIDTH = 32000, 128
RESIDENT_LAYERS = 5  # of 16, so that accelerate holds at most about half of the peak


def llama(layers: int, width: int) -> torch.nn.Module:
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=width * 43 // 16,
        num_hidden_layers=layers,
        num_attention_heads=width // HEAD_WIDTH,
    )
    with torch.device(DEVICE):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def tokens(rows: int, length: int) -> torch.Tensor:
    return torch.randint(VOCABULARY, (rows, length), device=DEVICE)


def llama_for_inference(offload: bool) -> torch.nn.Module:
    model = llama(16, 4096).eval()
    if not offload:
        return model
    from accelerate import dispatch_model

    places = dict.fromkeys(("model.embed_tokens", "model.rotary_emb", "model.norm", "lm_head"), 0)
    for layer in range(len(model.model.layers)):
        places[f"model.layers.{layer}"] = 0 if layer < RESIDENT_LAYERS else "cpu"
    return dispatch_model(model.cpu(), places)


def forward(offload: bool) -> Step:
    model, batch = llama_for_inference(offload), tokens(4, 2048)
    return torch.no_grad()(lambda: model(batch, use_cache=False).logits[:, -1, :8])


def generate(offload: bool) -> Step:
    model, prompt = llama_for_inference(offload), tokens(1, 128)
    how = {"min_new_tokens": 8, "max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **how)[:, -8:]


def training(model: torch.nn.Module, loss_of: Step, offload: bool) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step() -> torch.Tensor:
        saving = torch.autograd.graph.save_on_cpu(pin_memory=True)
        with saving if offload else contextlib.nullcontext():
            loss = loss_of()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def train(offload: bool) -> Step:
    model, batch = llama(12, 2048), tokens(4, 2048)
    return training(model, lambda: model(batch, labels=batch, use_cache=False).loss, offload)


def resnet(offload: bool) -> Step:
    from torchvision.models import resnet50

    with torch.device(DEVICE):
        model, images, labels = resnet50(), torch.randn(128, 3, 224, 224), torch.arange(128)
    loss = torch.nn.CrossEntropyLoss()
    return training(model, lambda: loss(model(images), labels), offload)


def measure(job: Callable[[bool], Step], offload: bool, steps: int) -> dict[str, object]:
    gc.collect()
    torch.manual_seed(0)
    step = job(offload)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    seconds, results = [], []
    for _ in range(steps):
        torch.cuda.synchronize()
        start = time.monotonic()
        results += step().flatten().tolist()
        torch.cuda.synchronize()
        seconds.append(time.monotonic() - start)
    peak = torch.cuda.max_memory_reserved()
    return {"step_seconds": seconds, "results": results, "peak_bytes": peak}


def main() -> None:
    jobs = {job.__name__: job for job in (forward, generate, train, resnet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("steps", type=int)
    parser.add_argument("ways", nargs="+", choices=("plain", "offloaded"))
    options = parser.parse_args()
    torch.backends.cudnn.deterministic = True
    job = jobs[options.job]
    print(json.dumps({way: measure(job, way != "plain", options.steps) for way in options.ways}))


if __name__ == "__main__":
    main()

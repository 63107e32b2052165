"""PyTorch jobs with random weights, plain or with the library's own offloading."""

import contextlib
import gc
import math
import os

import torch
from accelerate import dispatch_model
from job_runs import Job, Report, Step, main, time_steps
from torchvision.models import resnet50, vit_l_16
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

DEVICE = "cuda"
VOCABULARY, HEAD_WIDTH = 32000, 128
RESIDENT_LAYERS = 5  # of 16, so that accelerate holds at most about half of the peak


def llama(layers: int, width: int) -> LlamaForCausalLM:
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
    places = dict.fromkeys(("model.embed_tokens", "model.rotary_emb", "model.norm", "lm_head"), 0)
    for layer in range(len(model.model.layers)):
        places[f"model.layers.{layer}"] = 0 if layer < RESIDENT_LAYERS else "cpu"
    return dispatch_model(model.cpu(), places)


def forward(offload: bool) -> Step:
    model, batch = llama_for_inference(offload), tokens(4, 2048)
    return torch.no_grad()(lambda: model(batch, use_cache=False).logits[:, -1, :8])


def graphed(offload: bool) -> Step:
    """The forward pass as a CUDA graph."""
    step, graph = forward(offload), torch.cuda.CUDAGraph()
    step()
    with torch.cuda.graph(graph):
        logits = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return logits

    replay.owner = step  # of the model, to which the graph holds no reference
    return replay


def generating(model: torch.nn.Module) -> Step:
    prompt = tokens(1, 128)
    how = {"min_new_tokens": 8, "max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **how)[:, -8:]


def generate(offload: bool) -> Step:
    return generating(llama_for_inference(offload))


def large(offload: bool) -> Step:
    """A model of MODEL_BYTES, as the environment gives it."""
    width = 8192
    layer_bytes = 2 * (4 * width**2 + 3 * width * (width * 43 // 16))
    return generating(llama(math.ceil(int(os.environ["MODEL_BYTES"]) / layer_bytes), width).eval())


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
    with torch.device(DEVICE):
        model, images, labels = resnet50(), torch.randn(128, 3, 224, 224), torch.arange(128)
    loss = torch.nn.CrossEntropyLoss()
    return training(model, lambda: loss(model(images), labels), offload)


def vit(offload: bool) -> Step:
    with torch.device(DEVICE):
        model, labels = vit_l_16().bfloat16(), torch.arange(64)
        images = torch.randn(64, 3, 224, 224, dtype=torch.bfloat16)
    torch.nn.init.normal_(model.heads.head.weight, std=0.02)  # zeros would stop the gradients
    loss = torch.nn.CrossEntropyLoss()
    return training(model, lambda: loss(model(images).float(), labels), offload)


def measure(job: Job, offload: bool, steps: int) -> Report:
    gc.collect()
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    step = job(offload)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.synchronize()
    return time_steps(step, steps) | {
        "peak_bytes": torch.cuda.max_memory_reserved(),
        "live_bytes": torch.cuda.max_memory_allocated(),
    }


if __name__ == "__main__":
    main(measure, forward, graphed, generate, large, train, resnet, vit)

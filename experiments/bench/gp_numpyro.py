"""The peer of gp_sampler.py: the same posterior by NumPyro's NUTS. Prints JSON."""

import argparse
import importlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

jax: Any = importlib.import_module("jax")
numpyro: Any = importlib.import_module("numpyro")
numpyro.enable_x64()

NAMES = ("alpha", "rho", "sigma")


def model(x: Any, y: Any) -> None:
    distributions, jnp = numpyro.distributions, jax.numpy
    alpha = numpyro.sample("alpha", distributions.HalfNormal(2.0))
    rho = numpyro.sample("rho", distributions.InverseGamma(8.91924, 34.5805))
    sigma = numpyro.sample("sigma", distributions.HalfNormal(1.0))
    k = alpha**2 * jnp.exp(-0.5 * ((x[:, None] - x) / rho) ** 2) + sigma**2 * jnp.eye(len(x))
    numpyro.sample("y", distributions.MultivariateNormal(covariance_matrix=k), obs=y)


def head_start(path: Path) -> dict[str, object]:
    """A starting point and a metric from earlier draws, in place of most of the warm-up."""
    draws = np.loadtxt(path, delimiter=",", skiprows=1)[:, 2:]
    means = dict(zip(NAMES, draws.mean(axis=0), strict=True))
    return {
        "init_strategy": numpyro.infer.init_to_value(values=means),
        "inverse_mass_matrix": {NAMES: np.cov(np.log(draws).T)},
        "adapt_mass_matrix": False,
    }


def summarize(draws: Any) -> dict[str, dict[str, float]]:
    ess = numpyro.diagnostics.effective_sample_size(np.log(draws)[None])
    return {
        name: {"mean": column.mean(), "sd": column.std(ddof=1), "ess": float(size)}
        for name, column, size in zip(NAMES, draws.T, ess, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="lines of x,y")
    parser.add_argument("--sample", type=int, required=True)
    parser.add_argument("--warmup", type=int, required=True)
    parser.add_argument("--device", choices=["gpu", "cpu"], required=True)
    parser.add_argument("--start", type=Path, help="a file from umtune-gp --draws")
    options = parser.parse_args()
    if jax.default_backend() != options.device:
        parser.error(f"JAX chose the {jax.default_backend()}; see its JAX_PLATFORMS")

    data = tuple(jax.numpy.asarray(np.loadtxt(options.data, delimiter=",").T))
    start = head_start(options.start) if options.start else {}
    kernel = numpyro.infer.NUTS(model, dense_mass=[NAMES], **start)
    state = kernel.init(jax.random.PRNGKey(1), options.warmup, None, data, {})
    transition = jax.jit(lambda state, data: kernel.sample(state, data, {}))
    for _ in range(options.warmup):
        state = jax.block_until_ready(transition(state, data))
    states, started = [], time.perf_counter()
    for _ in range(options.sample):
        states.append(state := jax.block_until_ready(transition(state, data)))
    seconds = time.perf_counter() - started
    report = {
        "sampler": {"seconds": seconds, "steps": sum(int(state.num_steps) for state in states)},
        "posterior": summarize(np.exp([[state.z[name] for name in NAMES] for state in states])),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()

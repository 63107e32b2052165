"""An Adam step of a residual network in JAX, compiled as one function."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from job_runs import Job, Report, Step, main, time_steps

LAYERS, WIDTH, ROWS = 8, 2048, 8192
OPTIMIZER = optax.adam(1e-5)


def loss_of(weights: list[tuple[jax.Array, jax.Array]], batch: jax.Array) -> jax.Array:
    for up, down in weights:
        batch += jax.nn.gelu(jax.nn.standardize(batch) @ up) @ down
    return jnp.mean(batch**2)


@partial(jax.jit, donate_argnums=(0, 1))
def update(weights: Any, state: Any, batch: jax.Array) -> tuple[Any, Any, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(weights, batch)
    changes, state = OPTIMIZER.update(gradients, state)
    return optax.apply_updates(weights, changes), state, loss


def jax_train(offload: bool) -> Step:
    keys = iter(jax.random.split(jax.random.key(0), 2 * LAYERS + 1))

    def matrix(rows: int, columns: int) -> jax.Array:
        return jax.random.normal(next(keys), (rows, columns)) / rows**0.5

    weights = [(matrix(WIDTH, 4 * WIDTH), matrix(4 * WIDTH, WIDTH)) for _ in range(LAYERS)]
    state, batch = OPTIMIZER.init(weights), matrix(ROWS, WIDTH) * ROWS**0.5

    def step() -> jax.Array:
        nonlocal weights, state
        weights, state, loss = jax.block_until_ready(update(weights, state, batch))
        return loss

    return step


def measure(job: Job, offload: bool, steps: int) -> Report:
    report = time_steps(job(offload), steps)
    peak = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)
    return report | {"peak_bytes": peak, "live_bytes": peak}


if __name__ == "__main__":
    main(measure, jax_train)

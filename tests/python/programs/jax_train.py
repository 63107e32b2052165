"""A JAX training job with 1 GiB of weights and momentum. It prints its losses and step times."""

import json
import time

import jax
import jax.numpy as jnp

LAYERS, WIDTH = 8, 4096


def loss_of(weights, batch):
    for weight in weights:
        batch = jnp.tanh(batch @ weight)
    return jnp.mean(batch**2)


@jax.jit
def update(weight, momentum, gradient):
    momentum = 0.9 * momentum + gradient
    return weight - 10 * momentum, momentum


gradients_of = jax.jit(jax.value_and_grad(loss_of))
keys = jax.random.split(jax.random.key(0), LAYERS)
weights = [jax.random.normal(key, (WIDTH, WIDTH)) / WIDTH**0.5 for key in keys]
momenta = [jnp.zeros_like(weight) for weight in weights]
batch = weights[0][:256] * WIDTH**0.5
losses, seconds = [], []
for _ in range(5):
    start = time.perf_counter()
    loss, gradients = gradients_of(weights, batch)
    for i in range(LAYERS):
        weights[i], momenta[i] = update(weights[i], momenta[i], gradients[i])
    del gradients
    jax.block_until_ready(weights)
    seconds.append(round(time.perf_counter() - start, 4))
    losses.append(float(loss))
print(json.dumps({"losses": losses, "seconds": seconds}))

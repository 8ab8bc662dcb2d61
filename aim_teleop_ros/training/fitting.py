"""Gradient descent with JAX, which can be stopped and resumed with no change to its result."""

import os
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import safetensors.numpy

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.visuomotor.networks import Array, Shapes

# By default JAX takes most of a GPU's memory, which a simulator beside it may need.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

_SAVE_EVERY = 20.0  # s
_AHEAD = 2  # steps that may be queued while the next batch is made
_WARM_UP = 0.03  # of the steps
# On these small networks Muon reaches a lower error than Adam in the same number of steps.
_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0), optax.contrib.muon(1.0, ns_steps=4, weight_decay=0.02)
)


@dataclass
class Fit:
    """One network's training. `batch` must depend only on the generator that it is given."""

    name: str
    weights: Mapping[str, Array]  # to start from
    loss: Callable[..., Array]  # of the weights and a batch's arrays
    batch: Callable[[np.random.Generator], Sequence[np.ndarray]]
    steps: int
    rate: float
    done: int = 0  # steps
    recent_loss: float = np.nan


def generator(seed: int, name: str, step: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), step])


def initial_weights(shapes: Shapes, chance: np.random.Generator) -> dict[str, np.ndarray]:
    """Return random kernels and zero biases. The last layer starts small."""
    gains = {
        name: (len(shape) > 1) * (0.1 if name.endswith("out") else 1.0)
        for name, shape in shapes.items()
    }
    return {
        name: chance.normal(0.0, gains[name] / np.sqrt(shape[0]), shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def convolve(features: Array, kernel: Array, stride: int) -> Array:
    """Do as `networks.convolve`, with XLA's own convolution."""
    kernel, axes = kernel.reshape(3, 3, features.shape[-1], -1), ("NHWC", "HWIO", "NHWC")
    padding = (1, 1), (1, 1)
    return jax.lax.conv_general_dilated(features, kernel, (stride,) * 2, padding, None, None, axes)


def device_name() -> str:
    device = jax.devices()[0]
    return "the CPU" if device.platform == "cpu" else str(device.device_kind)


def run_fits(
    fits: Sequence[Fit], seed: int, folder: Path, show: Callable[[float, float], object]
) -> list[dict[str, np.ndarray]]:
    """Run the `fits` side by side, and return their weights.

    Each keeps a checkpoint in `folder` and continues from it. `show` is called with the share of
    the steps that is done, and the mean loss.
    """
    stop = threading.Event()
    with ThreadPoolExecutor(len(fits)) as pool:
        try:
            futures = [pool.submit(_descend, each, seed, folder, stop) for each in fits]
            while wait(futures, 0.25, FIRST_EXCEPTION).not_done:
                for future in filter(lambda each: each.done(), futures):
                    future.result()
                share = sum(each.done for each in fits) / sum(each.steps for each in fits)
                show(share, float(np.mean([each.recent_loss for each in fits])))
            return [each.result() for each in futures]
        finally:
            stop.set()


@partial(jax.jit, static_argnums=0)
def _step(loss: Callable[..., Array], rate: Array, state: Any, *batch: Array) -> tuple[Any, Array]:
    weights, moments = state
    value, slopes = jax.value_and_grad(loss)(weights, *batch)
    changes, moments = _OPTIMISER.update(slopes, moments, weights)
    return (jax.tree.map(lambda w, change: w + rate * change, weights, changes), moments), value


def _rate(fit: Fit) -> np.float32:
    """Return the learning rate, which rises quickly, holds for a third of the steps, and falls to 0."""
    share = (fit.done + 0.5) / fit.steps
    return np.float32(fit.rate * min(share / _WARM_UP, 1.0, 1.5 * (1.0 - share)))


def _descend(fit: Fit, seed: int, folder: Path, stop: threading.Event) -> dict[str, np.ndarray]:
    path, weights = folder / f"{fit.name}.safetensors", dict(fit.weights)
    fit.done, state = _resumed(path, (weights, jax.jit(_OPTIMISER.init)(weights)))
    queued, due = deque[Array](), time.monotonic() + _SAVE_EVERY
    while fit.done < fit.steps and not stop.is_set():
        state, loss = _step(
            fit.loss, _rate(fit), state, *fit.batch(generator(seed, fit.name, fit.done))
        )
        fit.done += 1
        queued.append(loss)
        if len(queued) > _AHEAD:
            loss = float(queued.popleft())
            fit.recent_loss = 0.98 * np.nan_to_num(fit.recent_loss, nan=loss) + 0.02 * loss
        if time.monotonic() > due:
            _save(path, fit.done, state)
            due = time.monotonic() + _SAVE_EVERY
    weights = {name: np.asarray(each) for name, each in state[0].items()}
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise TeleopError(
            f"training the {fit.name} diverged; train a new model with another --seed"
        )
    _save(path, fit.done, state)
    return weights


def _save(path: Path, done: int, state: Any) -> None:
    arrays = {str(n): np.asarray(each) for n, each in enumerate(jax.tree.leaves((done, state)))}
    (draft := path.with_suffix(".draft")).write_bytes(safetensors.numpy.save(arrays))
    draft.replace(path)


def _resumed(path: Path, fresh: Any) -> tuple[int, Any]:
    """Return the steps done and the state in a checkpoint. A missing or damaged one starts afresh."""
    leaves, tree = jax.tree.flatten((0, fresh))
    try:
        saved = safetensors.numpy.load_file(path)
        done, state = jax.tree.unflatten(tree, [saved[str(n)] for n in range(len(leaves))])
    except (OSError, KeyError, safetensors.SafetensorError):
        return 0, fresh
    return int(done), state

"""Trains the detectors: from projected landmarks, or without labels from the actions alone."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from aim_teleop_ros.training import pictures
from aim_teleop_ros.training.fitting import Fit, convolve
from aim_teleop_ros.visuomotor import networks
from aim_teleop_ros.visuomotor.model import section
from aim_teleop_ros.visuomotor.networks import HEIGHT, WIDTH, Array, Weights, patches_of

_BATCH, _RATE = 16, 0.005
_AT_ONCE = 64  # pictures, when all are run through a detector
_SIZE = np.array([WIDTH, HEIGHT], np.float32)
HEAD = "head"  # the controller that stands in while unlabelled keypoints are learnt


def _vote(weights: Weights, patches: Array) -> networks.Votes:
    return networks.vote(weights, patches, jnp, convolve)


def _labelled_loss(weights: Weights, patches: Array, labels: Array) -> Array:
    """Return the labels' negative log-likelihood, under the mixture of the votes and under their tally."""

    def log_density(x: Array, y: Array, spread: Array) -> Array:
        error = jnp.abs(x - labels[..., :1]) + jnp.abs(y - labels[..., 1:])
        return -error / spread - 2.0 * jnp.log(spread)

    votes = _vote(weights, patches)
    mixture = jax.nn.logsumexp(votes.log_share + log_density(*votes[1:]), axis=2)
    tallied = log_density(*jnp.split(networks.tally(votes, jnp), 3, axis=2))
    return -(mixture.mean() + tallied.mean()) / 2


def labelled_fit(
    name: str, weights: Weights, views: np.ndarray, labels: np.ndarray, steps: int, pace: float
) -> Fit:
    """Return the training of one camera's detector. `pace` multiplies its learning rate."""

    def batch(chance: np.random.Generator) -> Sequence[np.ndarray]:
        chosen = chance.integers(len(views), size=_BATCH)
        return pictures.tinted_patches(views[chosen], chance), labels[chosen]

    return Fit(name, weights, _labelled_loss, batch, steps, pace * _RATE)


def unlabelled_fit(
    weights: Weights,
    views: Mapping[str, np.ndarray],
    examples: tuple[np.ndarray, np.ndarray, np.ndarray],
    steps: int,
    pace: float,
) -> Fit:
    """Return the joint training of all the detectors and a `HEAD`, to predict the actions.

    `views` is by detector. `examples` has the state inputs, the outputs and the chance of each view.
    """
    states, outputs, chances = examples

    def loss(weights: Weights, states: Array, outputs: Array, *patches: Array) -> Array:
        inputs = [states]
        for name, each in zip(views, patches, strict=True):
            found = networks.tally(_vote(section(weights, name), each), jnp)
            inputs.append((8.0 * (found[..., :2] / _SIZE - 0.5)).reshape(len(states), -1))
        predicted = networks.control(section(weights, HEAD), jnp.concatenate(inputs, 1), jnp)
        return jnp.abs(predicted - outputs).mean()

    def batch(chance: np.random.Generator) -> Sequence[np.ndarray]:
        chosen = chance.choice(len(states), _BATCH, p=chances)
        moved = (pictures.shifted(each[chosen], chance) for each in views.values())
        return states[chosen], outputs[chosen], *(pictures.tinted_patches(v, chance) for v in moved)

    return Fit("detectors", weights, loss, batch, steps, pace * _RATE / 2)


@jax.jit
def _detect(weights: Weights, patches: Array) -> Array:
    return networks.tally(_vote(weights, patches), jnp)


def detect(weights: Weights, views: np.ndarray) -> np.ndarray:
    """Return the keypoints in each of `views`."""
    batches = np.resize(np.arange(len(views)), (-(-len(views) // _AT_ONCE), _AT_ONCE))
    found = [np.asarray(_detect(weights, patches_of(views[each]))) for each in batches]
    return np.concatenate(found)[: len(views)]

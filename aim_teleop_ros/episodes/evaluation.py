"""Measuring how often a policy meets a scene's goals, in lock step with the built-in simulator."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import task_of
from aim_teleop_ros.episodes.workers import Files, check_wanted, share_out
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.senders.policy.playing import DEFAULTS, REMIND_AFTER, Options, Player
from aim_teleop_ros.senders.policy.server import Server
from aim_teleop_ros.senders.scripting.context import Steps
from aim_teleop_ros.sim.mujoco.world import Diverged

if TYPE_CHECKING:
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

FIRST_SEED = 1_000_001  # far from those that episodes are recorded and multiplied on


class Trial(NamedTuple):
    seed: int
    why_not: str  # empty if it succeeded
    seconds: float


def wilson(successes: int, count: int) -> tuple[float, float]:
    """Return Wilson's 95% confidence interval for `successes` out of `count` trials."""
    from scipy.stats import binomtest  # Importing it takes half a second, which workers can skip.

    low, high = binomtest(successes, count).proportion_ci(method="wilson")
    return float(low), float(high)


def summary(trials: Sequence[Trial]) -> str:
    good, count = sum(not each.why_not for each in trials), len(trials)
    low, high = wilson(good, count)
    confidence = f"95% confidence: {low:.0%} to {high:.0%}"
    return f"{good} of {count} succeeded: {good / count:.0%} ({confidence})"


def _blocker(server: Server, seconds: float, seed: int) -> Callable[["Future[Any]"], None]:
    """Return a function that waits up to `seconds` for an answer, and reports the first long wait."""
    has_told = False

    def block(future: "Future[Any]") -> None:
        nonlocal has_told
        began = time.monotonic()
        while not wait([future], 0.2).done:
            check_wanted()
            if (waited := time.monotonic() - began) > seconds:
                raise server.silence(seconds, can_be_set=True)
            if waited > REMIND_AFTER and not has_told:
                has_told = True
                words = f"seed {seed}: waiting for the policy, for up to {seconds:g} s an answer"
                print(words, file=sys.stderr, flush=True)

    return block


def trial(
    url: str, cell: Cell, task: str, seconds: float, seed: int, options: Options = DEFAULTS
) -> Trial:
    """Run the policy until the judge finds that it has succeeded, or `seconds` have passed.

    Raises:
        PolicyError: The server or its set-up has failed, so the try says nothing about the policy.
    """
    run = simulated.lock_step(cell, seed)
    began, world, context = run.now, run.world, run.context

    @functools.cache
    def drawer() -> "Renderer":
        renderer(cell).set_look(Look())  # A cluster's worker may last have drawn for an export.
        return renderer(cell)

    def picture(name: str) -> np.ndarray:
        if name not in (names := [each.name for each in cameras_of(world.robot, world.scene)]):
            raise PolicyError(
                f"the policy needs the camera {name}, which the scene lacks; {expected(name, names)}"
            )
        drawer().place(world.positions(), world.parts())
        return drawer().picture(name)

    def watched(steps: Steps) -> Steps:
        while run.now - began < seconds and run.judge.why_not:
            yield next(steps)
        yield from run.settle()

    with Server(url) as server:
        block = _blocker(server, options.first_wait, seed)
        try:
            run.run(watched(Player(context, server, task, picture, options, block).steps()))
            why_not = run.judge.why_not
        except Diverged:
            why_not = "the simulation diverged"
        except PolicyError:
            raise
        except TeleopError as error:
            why_not = str(error)
    return Trial(seed, why_not, run.now - began)


def evaluate(
    url: str,
    cell: Cell,
    seeds: Sequence[int],
    task: str,
    seconds: float,
    options: Options = DEFAULTS,
    cluster: str = "",
) -> Iterator[Trial]:
    if not loaded(cell)[1].goals:
        raise TeleopError(f"the scene {cell.scene} has no goals to judge by; name one with --scene")
    options = options._replace(default_prompt=task_of(loaded(cell)[1]))
    work = functools.partial(_trial_in, url, task, seconds, options)
    return share_out(work, ((Files(cell), seed) for seed in seeds), cluster)


def _trial_in(
    url: str, task: str, seconds: float, options: Options, files: Files, seed: int
) -> Trial:
    return trial(url, files.cell, task, seconds, seed, options)

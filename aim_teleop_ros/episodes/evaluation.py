"""How often a policy meets a scene's goals, in lock step with the built-in simulator."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.workers import on_every_core
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.senders.policy.playing import Player
from aim_teleop_ros.senders.policy.server import Server
from aim_teleop_ros.senders.scripting.context import Steps
from aim_teleop_ros.sim.mujoco.world import Diverged

FIRST_SEED = 1_000_001  # far from those that episodes are recorded and multiplied on
_Z = 1.959964  # for 95%


class Trial(NamedTuple):
    seed: int
    why_not: str  # empty if it succeeded
    seconds: float


def wilson(successes: int, count: int) -> tuple[float, float]:
    """The 95% confidence interval of a rate."""
    spread = _Z * math.sqrt(successes * (count - successes) / count + _Z**2 / 4)
    low, high = ((successes + _Z**2 / 2 + way * spread) / (count + _Z**2) for way in (-1, 1))
    return max(0.0, low), min(1.0, high)


def summary(trials: Sequence[Trial]) -> str:
    good, count = sum(not each.why_not for each in trials), len(trials)
    low, high = wilson(good, count)
    return (
        f"{good} of {count} succeeded: {good / count:.0%} (95% confidence: {low:.0%} to {high:.0%})"
    )


def trial(url: str, cell: Cell, task: str, seconds: float, seed: int) -> Trial:
    """Run the policy until the judge finds that it has succeeded, or `seconds` have passed."""
    run = simulated.lock_step(cell, seed)
    began, world, context = run.now, run.world, run.context

    def picture(name: str) -> np.ndarray | None:
        if name not in (each.name for each in cameras_of(world.robot, world.scene)):
            return None
        renderer(cell).place(world.positions(), world.parts())
        return renderer(cell).picture(name)

    def watched(steps: Steps) -> Steps:
        while run.now - began < seconds and run.judge.why_not:
            yield next(steps)
        yield from run.settle()

    with Server(url, blocks=True) as server:
        try:
            run.run(watched(Player(context, server, task, picture).steps()))
            why_not = run.judge.why_not
        except Diverged:
            why_not = "the simulation diverged"
        except TeleopError as error:
            if server.has_failed:  # That says nothing of the policy.
                raise
            why_not = str(error)
    return Trial(seed, why_not, run.now - began)


def evaluate(
    url: str, cell: Cell, seeds: Sequence[int], task: str, seconds: float
) -> Iterator[Trial]:
    if not loaded(cell)[1].goals:
        raise TeleopError(f"the scene {cell.scene} has no goals to judge by; name one with --scene")
    return on_every_core(functools.partial(trial, url, cell, task, seconds), seeds)

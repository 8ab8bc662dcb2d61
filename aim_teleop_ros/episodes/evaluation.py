"""Measuring how often a policy meets a scene's goals, in lock step with the built-in simulator."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aim_teleop_ros.episodes import clips, simulated
from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import task_of
from aim_teleop_ros.episodes.multiplying.varying import look_for
from aim_teleop_ros.episodes.workers import Files, check_wanted, share_out
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.senders.policy.observing import Pictures
from aim_teleop_ros.senders.policy.playing import DEFAULTS, REMIND_AFTER, Options, Player
from aim_teleop_ros.senders.policy.server import Server
from aim_teleop_ros.senders.scripting.context import Steps
from aim_teleop_ros.sim.mujoco.world import Diverged, World
from aim_teleop_ros.visuomotor.running import Policy

if TYPE_CHECKING:
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

FIRST_SEED = 1_000_001  # far from those that episodes are recorded and multiplied on
TEST_SEEDS = range(FIRST_SEED, FIRST_SEED + 1_000_000)  # which no model is trained on


class Conditions(NamedTuple):
    """What all of an evaluation's tries have in common."""

    seconds: float  # that a try may take
    task: str = ""
    options: Options = DEFAULTS
    varies_looks: bool = False  # whether each seed has its own light, colours and camera mounting
    films_failures: bool = False


class Trial(NamedTuple):
    seed: int
    why_not: str  # empty if it succeeded
    seconds: float
    start: dict[str, Vector]  # each part's position
    clip: bytes = b""  # an MP4 video, if it failed and was filmed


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


def camera_pictures(cell: Cell, world: World, look: Look) -> Pictures:
    """Return a function that draws a camera's picture of `world`, as it is at the time of the call."""
    names = [each.name for each in cameras_of(world.robot, world.scene)]

    @functools.cache
    def drawer() -> "Renderer":
        renderer(cell).set_look(look)
        return renderer(cell)

    def picture(name: str) -> np.ndarray:
        if name not in names:
            raise PolicyError(
                f"the policy needs the camera {name}, which the scene lacks; {expected(name, names)}"
            )
        drawer().place(world.positions(), world.parts())
        return drawer().picture(name)

    return picture


def drive(
    run: LockStep,
    policy: Policy,
    pictures: Pictures,
    conditions: Conditions,
    seed: int,
    settles: bool = True,
) -> str:
    """Run the policy until it has succeeded or its time is up. Return why it has not, if so.

    If it `settles`, parts that have been let go by the end of that time may still come to rest.

    Raises:
        PolicyError: The server or its set-up has failed, so the try says nothing about the policy.
    """
    began, options = run.now, conditions.options

    def watched(steps: Steps) -> Steps:
        while run.now - began < conditions.seconds and run.judge.why_not:
            yield next(steps)
        yield from run.settle() if settles else ()

    with policy.connection() as server:
        block = _blocker(server, options.first_wait, seed)
        player = Player(run.context, server, conditions.task, pictures, options, block)
        try:
            run.run(watched(player.steps()))
        except Diverged:
            return "the simulation diverged"
        except PolicyError:
            raise
        except TeleopError as error:
            return str(error)
    return run.judge.why_not


def trial(
    policy: Policy,
    cell: Cell,
    conditions: Conditions,
    seed: int,
    pictures: Callable[[Cell, World, Look], Pictures] = camera_pictures,
) -> Trial:
    """Try the policy on the layout of `seed`. Raises `PolicyError` as `drive` does."""
    run = simulated.lock_step(cell, seed)
    began, world, moments = run.now, run.world, list[clips.Moment]()
    look = look_for(cell, seed) if conditions.varies_looks else Look()
    start = {name: pose.p for name, pose in world.parts().items()}

    def note_moment() -> None:
        if len(moments) <= (run.now - began) * clips.RATE:
            moments.append((world.positions(), world.parts()))

    if conditions.films_failures:
        note_moment()
        run.after_cycle = note_moment
    why_not, clip = drive(run, policy, pictures(cell, world, look), conditions, seed), b""
    if why_not and moments:
        renderer(cell).set_look(look)
        names = [each.name for each in cameras_of(world.robot, world.scene)]
        clip = clips.clip_of(renderer(cell), policy.cameras or names, moments)
    return Trial(seed, why_not, run.now - began, start, clip)


def evaluate(
    policy: Policy, cell: Cell, seeds: Sequence[int], conditions: Conditions, cluster: str = ""
) -> Iterator[Trial]:
    robot, scene = loaded(cell)
    policy.check_fit(robot, scene)
    if not scene.goals:
        raise TeleopError(f"the scene {cell.scene} has no goals to judge by; name one with --scene")
    options = conditions.options._replace(default_prompt=task_of(scene))
    work = functools.partial(_trial_in, policy, conditions._replace(options=options))
    return share_out(work, ((Files(cell), seed) for seed in seeds), cluster)


def _trial_in(policy: Policy, conditions: Conditions, files: Files, seed: int) -> Trial:
    return trial(policy, files.cell, conditions, seed)

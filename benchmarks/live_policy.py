"""Runs a model over UDP beside a launched stack and its cameras, with a take-over half way."""

import time

import numpy as np

from aim_teleop.msg import Reference, Task
from aim_teleop_ros.episodes.evaluation import TEST_SEEDS
from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.ros.cameras.pictures import Pictures
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.policy.playing import policy_script
from aim_teleop_ros.visuomotor.model import load_model
from aim_teleop_ros.visuomotor.running import Policy
from benchmarks.figures import Figure
from support.operated import operated

RUNS = 5
_PATIENCE, _PERSON = 30.0, 1.5  # s for a run, and for which the person holds the arm
_AROUND = 0.25  # s after a change of driver


class _Timed:
    """A model that notes when each answer began, and how long it took."""

    def __init__(self, model):
        self._model, self.features, self.calls = model, model.features, []

    def answer(self, request):
        began = time.monotonic()
        reply = self._model.answer(request)
        self.calls.append((began, time.monotonic() - began))
        return reply


def _run(model, pictures, seed, take_over_at):
    """Return whether the goal was met, and the references."""
    with operated(scene="one_gear", cameras="true", seed=seed) as robot:
        robot.process.wait_for_output("drawing head")
        tasks = robot.probe.collect(Task, "/sim/task", spinning.LATCHED)
        references = robot.probe.collect(Reference, "/teleop/reference")
        script = policy_script(Policy("model", model).connection, pictures=pictures)
        client = TeleopClient(Connection("127.0.0.1", robot.port), script)
        plan = [
            (0.5, requests.SwitchScript()),
            (take_over_at, requests.Engage()),
            (take_over_at + _PERSON, requests.Release()),
            (take_over_at + _PERSON, requests.SwitchScript()),
        ]
        with Sender(client=client) as sender:
            gone = 0.0
            for dt in sender.cycles():
                if (gone := gone + dt) > _PATIENCE or (tasks and tasks[-1].goals[0].met):
                    break
                while plan and gone > plan[0][0]:
                    sender.submit(plan.pop(0)[1])
        return gone <= _PATIENCE, list(references)


def _speeds(references):
    """Return the fastest arm joint's reference speed: soon after a change of driver, and otherwise."""
    driven = [each for each in references if each.driver]
    times, drivers = np.array([stamp_of(each) for each in driven]), [each.driver for each in driven]
    assert "person" in drivers, "the person did not take over"
    joints = np.array(
        [[q for n, q in zip(e.name, e.position, strict=True) if "arm" in n] for e in driven]
    )
    span = 6  # ticks, which is one action step
    speeds = np.abs(joints[span:] - joints[:-span]).max(axis=1) / (times[span:] - times[:-span])
    changes = times[1:][np.not_equal(drivers[1:], drivers[:-1])]
    is_soon = np.any(
        [(times[span:] >= at) & (times[span:] < at + _AROUND) for at in changes], axis=0
    )
    return speeds[is_soon].max(), speeds[~is_soon].max()


def live(folder):
    model, pictures = _Timed(load_model(folder / "model")), Pictures()
    runs = [_run(model, pictures, seed, 2.0 + 1.5 * n) for n, seed in enumerate(TEST_SEEDS[:RUNS])]
    starts, lasted = np.transpose(model.calls)
    rate = model.features.actions_to_run / np.median(np.diff(starts))
    ratio = max(soon / otherwise for soon, otherwise in (_speeds(each) for _, each in runs))
    yield Figure(
        f"  live, with a take-over in each of {RUNS} runs: successes", sum(met for met, _ in runs)
    )
    yield Figure("  actions played", rate, "Hz", at_least=19.5)
    yield Figure("  inference, median", 1e3 * np.median(lasted), "ms")
    yield Figure("  inference, 99th percentile", 1e3 * np.quantile(lasted, 0.99), "ms", at_most=15)
    yield Figure("  fastest joint at a change of driver / under the policy", ratio, "x", at_most=1)

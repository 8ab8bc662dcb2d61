"""Observing the robot for a policy, and playing its actions as a sender's packets."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import JOINTS, Driver
from aim_teleop_ros.senders.policy.server import Server, Wants
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES, pose_from, pose_numbers
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo
from aim_teleop_ros.senders.scripting.scripts import Script

T = TypeVar("T")
Pictures = Callable[[str], np.ndarray | None]  # a camera's newest, if it is fresh
LONGEST = 1000  # actions in a reply
_ABSURD = {"poses": 1.5, "joints": 2 * math.pi}  # m of a tool or rad of a joint, from where it is
_SIGHT = 5.0  # s in which an observation must be whole
_ASK_AGAIN = 0.1  # s


def no_pictures(_: str) -> None:
    return None


def policy_script(url: str, task: str = "", pictures: Pictures = no_pictures) -> Script:
    """Each run has a connection of its own, which is how a server knows to start afresh."""
    Server(url)

    def script(context: ScriptContext) -> Steps:
        with Server(url) as server:
            yield from Player(context, server, task, pictures).steps()

    return script


class Player:
    """The policy's clock runs only while it has actions, so a slow one is waited for, and not skipped."""

    def __init__(
        self, context: ScriptContext, server: Server, task: str, pictures: Pictures
    ) -> None:
        self._context, self._server, self._task, self._pictures = context, server, task, pictures
        self._wants, self._widths = Wants(), dict[str, int]()
        self._rows = np.empty((0, 0))  # the state that was observed, and then the actions
        self._clock = self._origin = 0.0  # in steps; the latter is that of `_rows[0]`

    def steps(self) -> Steps:
        """They never end, unless by a `TeleopError`."""
        context = self._context
        context.say("Waiting for the policy")
        self._wants = yield from self._result(self._server.connect())
        context.fields["inputs"] = {"driver": Driver.POLICY}
        yield from context.engage()
        context.say("The policy drives")
        thinking, last = self._think(), context.now
        while True:
            next(thinking)
            context.hands.observe(context.session)
            self._play(0.0 if context.waits_for_robot() else min(0.1, context.now - last))
            last = context.now
            yield context.packet()

    def _result(self, future: "Future[T]") -> StepsTo[T]:
        while not future.done():
            yield self._context.packet()
        return future.result()

    def _think(self) -> Steps:
        while True:
            observation = yield from self._observe()
            state, origin = observation["observation.state"], self._clock
            actions = yield from self._result(self._server.ask(observation))
            self._check(actions, state)
            self._rows, self._origin = np.vstack([state, actions]), origin
            steps = min(len(actions), self._wants.actions_to_run or math.ceil(len(actions) / 2))
            yield None
            while self._clock < origin + steps:
                yield None

    def _observe(self) -> StepsTo[dict[str, Any]]:
        context, session, wants = self._context, self._context.session, self._wants
        began, asked, lacking = context.now, -math.inf, "the robot's joints"
        session.reports.clear()
        for _ in context.shares(_SIGHT):
            if context.now - asked >= _ASK_AGAIN:
                asked = context.now
                session.ask_about("drives")
                for frame in (session.frame, *wants.parts):
                    session.ask(context.now, frame, at_once=True)
            yield None
            drives = session.reports[-1]["drives"] if session.reports else None
            parts = {name: session.world_from(name, began - 1e-9) for name in wants.parts}
            if not drives or session.answered_at < began:
                continue
            if lacking := next((f"{n} on tf" for n, pose in parts.items() if pose is None), ""):
                continue
            images = {name: self._pictures(name) for name in wants.cameras}
            if lacking := next(
                (f"the camera {n}" for n, each in images.items() if each is None), ""
            ):
                continue
            places = [x for pose in parts.values() for x in pose_numbers(pose or Pose())]
            return {
                "observation.state": self._state(drives),
                "observation.environment_state": np.array(places, np.float32),
                **{f"observation.images.{name}": each for name, each in images.items()},
                "prompt": self._task,
            }
        cure = "; run this beside a stack that has cameras:=true" if "camera" in lacking else ""
        raise ScriptFailure(f"the policy needs {lacking}, which is not heard{cure}")

    def _state(self, drives: dict[str, Any]) -> np.ndarray:
        numbers: list[float] = []
        for arm in self._context.hands:
            own = drives[arm]["measured"]
            own = own if self._wants.action == JOINTS else pose_numbers(self._context.measured(arm))
            self._widths[arm] = len(own) + 1
            numbers += [*own, drives[arm].get("grip", 1.0)]
        return np.array(numbers, np.float32)

    def _by_arm(self, row: np.ndarray) -> dict[str, list[float]]:
        ends = np.cumsum(list(self._widths.values()))
        return {
            arm: each.tolist() for arm, each in zip(self._widths, np.split(row, ends), strict=False)
        }

    def _check(self, actions: np.ndarray, state: np.ndarray) -> None:
        """All of a reply is checked before any of it is played."""
        kind, why = self._wants.action, ""
        if actions.ndim != 2 or actions.shape[1] != len(state) or not 0 < len(actions) <= LONGEST:
            why = f"have the shape {actions.shape}, and not up to {LONGEST} rows of {len(state)} {kind}"
        elif not np.isfinite(actions).all():
            why = "are not all finite"
        else:
            for *place, grip in self._by_arm(np.abs(actions - state).max(axis=0)).values():
                if max(place[: 3 if kind == "poses" else None]) > _ABSURD[kind] or grip > 2.0:
                    why = "are far from the robot; expected metres, radians, and grips from 0 to 1"
        try:
            for row in actions if kind == "poses" and not why else ():
                for each in self._by_arm(row).values():
                    pose_from(each[: len(POSE_NAMES)])
        except ValueError as error:
            why = f"are no poses: {error}"
        if why:
            raise ScriptFailure(f"the policy's actions {why}")

    def _play(self, seconds: float) -> None:
        if not len(self._rows):
            return
        end = self._origin + len(self._rows) - 1
        self._clock = max(self._clock, min(end, self._clock + seconds * self._wants.fps))
        # The first row is the measured state, to which a gripper that holds a part must not open.
        step, share = divmod(max(1.0, min(self._clock, end) - self._origin), 1.0)
        first, second = self._rows[int(step)], self._rows[min(int(step) + 1, len(self._rows) - 1)]
        for arm, (*place, grip) in self._by_arm(first + share * (second - first)).items():
            hand = self._context.hands[arm]
            hand.set_grip(grip)
            if self._wants.action == JOINTS:
                hand.joints = tuple(place)
            else:
                try:
                    hand.pose = pose_from(place)
                except ValueError:
                    raise ScriptFailure(
                        "the policy's poses turn by half a turn in a step"
                    ) from None

"""Gathers what a policy observes, from the receiver's answers and the cameras."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from aim_teleop_ros.robot.model import Stroke
from aim_teleop_ros.senders.policy.encoding import ArmLayout, ArmState, Encoder
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.senders.scripting.context import ScriptContext, StepsTo

Pictures = Callable[[str], np.ndarray | None]  # returns a camera's newest picture, if it is fresh
_PATIENCE = 5.0  # s within which an observation must be whole
_ASK_AGAIN = 0.1  # s


def no_pictures(_: str) -> None:
    return None


class Observer:
    def __init__(self, context: ScriptContext, pictures: Pictures) -> None:
        self._context, self._session, self._pictures = context, context.session, pictures

    def _rounds(self) -> Iterator[bool]:
        """Ask about the drives, and yield for each cycle whether to send the other requests too."""
        context, asked = self._context, -math.inf
        self._session.reports.clear()
        for _ in context.shares(_PATIENCE):
            if asks := context.now - asked >= _ASK_AGAIN:
                asked = context.now
                self._session.ask_about("drives")
            yield asks

    def _drives(self) -> Any:
        return self._session.reports[-1]["drives"] if self._session.reports else None

    def layout(self) -> StepsTo[dict[str, ArmLayout]]:
        """Ask the receiver for each arm's joint names and its gripper's stroke."""
        session = self._session
        session.joints = {}
        for asks in self._rounds():
            if asks:
                session.ask_about("joints")
            yield self._context.packet()
            if (drives := self._drives()) and session.joints:
                strokes = {a: Stroke(*it["stroke"]) for a, it in drives.items() if "stroke" in it}
                return {arm: ArmLayout(session.joints[arm], strokes.get(arm)) for arm in drives}
        raise _unheard("the robot's joints")

    def observe(self, encoder: Encoder) -> StepsTo[dict[str, np.ndarray]]:
        """Return an observation that is no older than this call. Its steps carry no packets."""
        context, session, features = self._context, self._session, encoder.features
        began, lacking = context.now, "the robot's joints"
        for asks in self._rounds():
            for frame in (session.frame, *features.parts) if asks else ():
                session.ask(context.now, frame, at_once=True)
            yield None
            if not (drives := self._drives()) or session.answered_at < began:
                continue
            found = {name: session.world_from(name, began - 1e-9) for name in features.parts}
            parts = {name: pose for name, pose in found.items() if pose is not None}
            if lacking := next((f"{name} on tf" for name in found if name not in parts), ""):
                continue
            taken = {name: self._pictures(name) for name in features.needed_cameras}
            pictures = {name: each for name, each in taken.items() if each is not None}
            if lacking := next(
                (f"the camera {name}" for name in taken if name not in pictures), ""
            ):
                continue
            arms = {
                arm: ArmState(it["measured"], partial(context.measured, arm), it.get("grip", 1.0))
                for arm, it in drives.items()
            }
            return encoder.observation(arms, parts, pictures)
        raise _unheard(lacking)


def _unheard(what: str) -> PolicyError:
    cure = "; run this beside a stack that has that camera, and cameras:=true or external"
    return PolicyError(
        f"the policy needs {what}, which is not heard{cure * what.startswith('the camera')}"
    )

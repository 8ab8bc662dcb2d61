"""Gathers what a policy observes, from the receiver's answers and the cameras."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from aim_teleop_ros.link.answers import Drives
from aim_teleop_ros.robot.model import Stroke
from aim_teleop_ros.senders.policy.encoding import ArmLayout, ArmState, Encoder
from aim_teleop_ros.senders.policy.features import Features, PolicyError
from aim_teleop_ros.senders.scripting.context import ScriptContext, StepsTo

Pictures = Callable[[str], np.ndarray | None]  # returns a camera's newest picture, if it is fresh
_PATIENCE = 5.0  # s within which an observation must be whole
_ASK_AGAIN = 0.1  # s
_NO_JOINTS = "the policy needs the robot's joints, which are not heard"
_CAMERA_CURE = "run this beside a stack that has that camera, and cameras:=true or external"


def no_pictures(_: str) -> None:
    return None


class Observer:
    def __init__(self, context: ScriptContext, pictures: Pictures) -> None:
        self._context, self._session, self._pictures = context, context.session, pictures

    def _rounds(self) -> Iterator[bool]:
        """Ask about the drives, and yield for each cycle whether to send the other requests too."""
        context, asked = self._context, -math.inf
        self._session.drives.clear()
        for _ in context.shares(_PATIENCE):
            if asks := context.now - asked >= _ASK_AGAIN:
                asked = context.now
                self._session.ask_about("drives")
            yield asks

    def _drives(self) -> Drives:
        return self._session.drives[-1] if self._session.drives else {}

    def encoder(self, features: Features) -> StepsTo[Encoder]:
        """Ask the receiver for the joints' names and the grippers' strokes, and apply `features` to them."""
        session = self._session
        session.joints = {}
        for asks in self._rounds():
            if asks:
                session.ask_about("joints")
            yield self._context.packet()
            if (drives := self._drives()) and session.joints:
                strokes = {a: Stroke(*it.stroke) for a, it in drives.items() if it.stroke}
                arms = {arm: ArmLayout(session.joints[arm], strokes.get(arm)) for arm in drives}
                return Encoder(features, arms, list(session.torso_joints))
        raise PolicyError(_NO_JOINTS)

    def observe(self, encoder: Encoder) -> StepsTo[dict[str, np.ndarray]]:
        """Return an observation that is no older than this call. Its steps carry no packets."""
        context, session, features = self._context, self._session, encoder.features
        began, lacking = context.now, _NO_JOINTS
        for asks in self._rounds():
            for frame in (session.frame, *features.parts) if asks else ():
                session.ask(context.now, frame, at_once=True)
            yield None
            if not (drives := self._drives()) or session.answered_at < began:
                continue
            found = {name: session.world_from(name, began - 1e-9) for name in features.parts}
            parts = {name: pose for name, pose in found.items() if pose is not None}
            if missing := found.keys() - parts.keys():
                lacking = f"the policy needs {min(missing)} on tf, which is not heard"
                continue
            taken = {name: self._pictures(name) for name in features.needed_cameras}
            pictures = {name: each for name, each in taken.items() if each is not None}
            if missing := taken.keys() - pictures.keys():
                lacking = f"the policy needs the camera {min(missing)}, which is not heard; {_CAMERA_CURE}"
                continue
            arms = {}
            for arm, drive in drives.items():
                grip = 1.0 if drive.grip is None else drive.grip
                arms[arm] = ArmState(drive.measured, partial(context.measured, arm), grip)
            return encoder.observation(arms, session.torso_joints, parts, pictures)
        raise PolicyError(lacking)

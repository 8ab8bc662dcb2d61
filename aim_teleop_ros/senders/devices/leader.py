"""One or two SO-101 leader arms. An SO-101 copies their joints; any other robot follows their tools."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from aim_teleop_ros.link.session import ASK_PERIOD
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.terminal.drawing import Legend
from aim_teleop_ros.twin import ArmState, LatestBuffer

SILENT = 0.5  # s, after which the clutch is released


class Source(NamedTuple):
    buffer: LatestBuffer[ArmState]  # in the angles of the maker's model
    problem: Callable[[], str]


class Leader:
    """Reads SO-101 leader arms. `sources` maps each robot arm's id to its leader."""

    name = "leader"
    how_to_engage = "Press Space, or a pedal that types it, to engage the clutch"
    legend: Legend = ()

    def __init__(self, sender: Sender, sources: Mapping[str, Source], scale: float = 1.0) -> None:
        self._sender, self._sources, self._scale = sender, sources, scale
        self._model = load_robot("so101")
        self._arm = self._model.arms["L"]
        self._asked = -math.inf
        self._whole: dict[str, tuple[Mapping[str, float], float]] = {}  # last sample and its time
        self.status = ""

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        session, view, words = self._sender.session, self._sender.view, []
        # A different robot may answer after any break, and each break releases the clutch.
        is_asked = not (view.clutch and session.joints)
        if is_asked and now - self._asked >= (5 if session.joints else 1) * ASK_PERIOD:
            self._asked = now
            session.ask_about("joints")
        for arm, source in self._sources.items():
            who = f"{SIDES[arm]} leader" if len(self._sources) > 1 else "Leader"
            state = source.buffer.get_latest()
            if state and state.positions.keys() >= {*self._model.commanded_joints}:
                positions = self._unwrapped(arm, state.positions)
                self._whole[arm] = positions, source.buffer.last_timestamp or now
            positions, heard = self._whole.get(arm, ({}, -math.inf))
            if (view.hands and arm not in view.hands) or now - heard > SILENT:
                why = source.problem() or "its six joints are not heard"
                why = why if now - heard > SILENT else "this robot has no such arm"
                words.append(f"{who}: {why}")
                if view.clutch:
                    yield requests.Release(f"Released. {words[-1]}")
            elif session.joints:
                copies = tuple(session.joints.get(arm, ())) == tuple(self._arm.joints)
                words.append(f"{who}: {'joint for joint' if copies else f'scale {self._scale:g}'}")
                yield self._request(arm, positions, copies)
        self.status = "   ".join(words)

    def _unwrapped(self, arm: str, sample: Mapping[str, float]) -> Mapping[str, float]:
        """Return `sample` without the jump of a whole turn that comes where an encoder wraps.

        Turns that have built up are dropped while the clutch is released, once the joint is back
        within its limits.
        """
        positions, (before, _) = dict(sample), self._whole.get(arm, (sample, 0.0))
        for name in self._arm.joints:
            joint = self._model.urdf.joints[name]
            if self._sender.view.clutch or not joint.lower <= sample[name] <= joint.upper:
                positions[name] += math.tau * round((before[name] - sample[name]) / math.tau)
        return positions

    def _request(self, arm: str, positions: Mapping[str, float], copies: bool) -> requests.Request:
        gripper = self._arm.gripper
        grip = gripper.grip(positions[gripper.joints[0]]) if gripper else None
        if copies:
            return requests.Mirror(tuple(positions[n] for n in self._arm.joints), grip, arm=arm)
        tool = self._model.urdf.pose_of(self._arm.tool, positions)
        return requests.Track(tool, grip, self._scale, arm=arm)

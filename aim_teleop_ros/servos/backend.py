"""The robot back end of an SO-101 follower, and the thread that runs its bus."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from aim_teleop_ros.control.controllers.gate import ControllerGate
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.link.terms import Reason, Remark, State
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.servos.follower import Follower
from aim_teleop_ros.servos.identity import check_robot
from aim_teleop_ros.twin.telemetry import JOINTS

_JOINING_SPEED = 0.2  # rad/s at which the goals that the arm was holding join the command
_LONGEST_TICK = 0.03  # s


class FollowerBackend:
    """A `Backend` that drives `follower` for `converter`. Give each of the bus's readings to `hear`.

    The servos' goals stay as they are until somebody engages, both at the start and after any pause.
    """

    def __init__(self, follower: Follower, converter: Converter) -> None:
        check_robot(converter.robot)
        self._follower, self._converter = follower, converter
        self._gate = ControllerGate(converter.robot)
        self._reports: deque[JointReport] = deque(maxlen=256)
        self._starts = 0  # the follower's count, as control last saw it
        self._gaps: dict[str, float] | None = None  # from the command to the goals, once engaged
        self._drives_gripper = False
        self._wrote = 0.0

    def hear(self, positions: Mapping[str, float], now: float) -> None:
        """Take the joint `positions` that were measured at `now`. Any thread may call this."""
        self._reports.append(JointReport(now, positions, now))

    def limit(self, parameters: Parameters) -> Parameters:
        return parameters

    def read(self, now: float) -> TickContext:
        standing = self._follower.standing
        # A pause that began and ended between two ticks must interrupt control too.
        is_paused = not standing.is_ready or standing.starts != self._starts
        self._starts = standing.starts
        fault = Remark(Reason.SERVO_FAULT, standing.problem) if is_paused else None
        reports = tuple([self._reports.popleft() for _ in range(len(self._reports))])
        return TickContext(reports, conflict=fault if standing.problem else None)

    def write(self, output: TickOutput, now: float) -> None:
        gate, converter = self._gate, self._converter
        dt, self._wrote = min(now - self._wrote, _LONGEST_TICK), now
        if converter.ik.supervisor.trust.doubt:
            gate.close()
            self._gaps = None
            self._follower.ask(self._starts, {})
            return
        command = dict(zip(output.names, output.positions or (), strict=False))
        gate.update(command, converter.measured, output.state, now)
        if (allowed := gate.positions_for(JOINTS)) is None:
            return
        positions = dict(zip(JOINTS, allowed, strict=True))
        # A part that an earlier run left in the gripper stays there until the grip changes.
        self._drives_gripper |= gate.positions_for(["gripper"]) is not None
        if not self._drives_gripper:
            del positions["gripper"]
        if self._gaps is None:
            self._gaps = {j: self._follower.held[j] - positions[j] for j in JOINTS[:-1]}
        step = _JOINING_SPEED * dt * (output.state == State.TRACKING)
        for joint, gap in self._gaps.items():
            self._gaps[joint] = gap - min(step, max(-step, gap))
            positions[joint] += self._gaps[joint]
        self._follower.ask(self._starts, positions)

    def remarks(self) -> list[Remark]:
        standing = self._follower.standing
        has_resumed = standing.is_ready and standing.problem and not self._gate.is_open
        texts = (f"It was paused: {standing.problem}" if has_resumed else "", standing.warning)
        return [Remark(Reason.SERVO_WARNING, text) for text in texts if text]


class BusThread:
    """Cycles `follower` at over 100 Hz, and calls `report` with each reading and its time."""

    def __init__(
        self, follower: Follower, report: Callable[[Mapping[str, float], float], object]
    ) -> None:
        self._follower, self._report = follower, report
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        due = time.monotonic()
        while not self._done.wait(max(0.0, due - time.monotonic())):
            due = max(due, time.monotonic() - PERIOD / 2) + PERIOD  # Missed cycles are skipped.
            if positions := self._follower.cycle():
                self._report(positions, time.monotonic())

    def finish(self, goes_limp: bool) -> str:
        """End the thread, and return a line that says how the arm was left."""
        self._done.set()
        self._thread.join()
        return self._follower.finish(goes_limp)

"""Running the converter again on a bag's ticks, and comparing its commands with those recorded."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from aim_teleop_ros import __version__
from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.lag.replayed import ReplayedLag, ReplayedLags
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import TickReader, stream
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.messages import frames_from_tick, input_from_tick
from aim_teleop_ros.control.tick.setup import Setup
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.parameters import FILTER, declarations


@dataclass(slots=True)
class Comparison:
    ticks: int = 0
    duration: float = 0.0  # s
    max_difference: float = 0.0  # rad, or m for a sliding joint
    rms_difference: float = 0.0
    worst_joint: str = ""
    worst_time: float = 0.0  # s from the first tick
    max_tool_difference: float = 0.0  # m
    unmatched_ticks: int = 0  # in which only one of the two runs gave a command
    missing_ticks: int = 0  # that the bag lacks, including those from before it began
    recorded_rms_acceleration: float = 0.0  # rad/s^2, of the arms' joints; lower is smoother
    replayed_rms_acceleration: float = 0.0
    lags: list[ReplayedLag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def failure(self, tolerance: float) -> str:
        """Return why the runs do not agree to within `tolerance` radians, or "" if they do."""
        if self.max_difference > tolerance:
            what = f"a command differs by {self.max_difference:.3g} rad, more than {tolerance:g}"
        elif self.unmatched_ticks:
            what = f"in {self.unmatched_ticks} tick(s), only one of the runs gave a command"
        else:
            return ""
        if not self.missing_ticks:
            return what
        return (
            f"{what}. {self.missing_ticks} tick(s) are missing from the bag, so it cannot be "
            "recomputed exactly; record with record:=FOLDER"
        )


def replay_offline(
    bag: Bag, overrides: Mapping[str, Any], progress: Callable[[float], object] = lambda share: None
) -> Comparison:
    """Recompute the ticks of `bag`, with `overrides` in place of recorded parameters, and compare them."""
    run: _Run | None = None
    lags, reader, skipped = ReplayedLags(), TickReader(bag), 0
    for channel, time, data in stream(
        bag, topics.TICK, "/teleop/tick", lags.hear, progress=progress
    ):
        if (tick := reader.decode(channel, data)) is None:
            continue  # It counts as missing.
        if run is None and tick.parameters:
            run = _Run(bag, tick, overrides)
        if run:
            run.step(tick)
            lags.after_tick(channel, time, tick, run.converter)
        else:
            skipped += 1
    if run is None and skipped:
        raise TeleopError(
            f"{bag.path}: its first ticks are missing, and with them the parameters, which "
            "--offline needs; record with record:=FOLDER, or replay without --offline"
        )
    if run is None:
        raise TeleopError(
            f"{bag.path}: holds no /teleop/tick with parameters, which --offline needs; record "
            "with record:=FOLDER, or replay without --offline"
        )
    return run.finish(lags.finish())


class _Rms:
    def __init__(self) -> None:
        self._sum, self._count = 0.0, 0

    def add(self, a: list[float], b: list[float], scale: float = 1.0) -> None:
        self._sum += (math.dist(a, b) * scale) ** 2
        self._count += len(a)

    @property
    def value(self) -> float:
        return math.sqrt(self._sum / self._count) if self._count else 0.0


class _Smoothness(_Rms):
    """The root mean square of the joints' acceleration."""

    def __init__(self) -> None:
        super().__init__()
        self._positions: list[float] = []
        self._speeds: list[float] = []

    def step(self, positions: list[float], dt: float) -> None:
        if dt > 0.0 and self._positions:
            speeds = [(b - a) / dt for a, b in zip(self._positions, positions, strict=True)]
            self.add(speeds, self._speeds or speeds, 1.0 / dt)
            self._speeds = speeds
        self._positions = positions


class _Run:
    def __init__(self, bag: Bag, first: Any, overrides: Mapping[str, Any]) -> None:
        self._bag, self._overrides = bag, overrides
        self._result = Comparison(missing_ticks=first.number)
        self._frames: dict[str, Attachment] = {}
        self._start = self._time = first.time
        self._number, self._missing = first.number - 1, 0
        self.converter = self._build(first)
        self._differences, self._recorded, self._replayed = _Rms(), _Smoothness(), _Smoothness()
        # Stops from before the recording began must not latch now.
        self._old_stops = (
            first.targets.estop_count if first.number and first.state != State.ESTOPPED else 0
        )
        if first.number:
            bag.note(
                f"the recording begins at tick {first.number}, in mid-run, so the commands may "
                "differ; record:=FOLDER records from tick 0"
            )
        if first.filtered and any(
            e.name in overrides and e.nodes == (FILTER,) for e in declarations()
        ):
            bag.note(
                "it was recorded with composed:=false, so the filter's parameters have no effect"
            )

    def _build(self, tick: Any) -> Converter:
        setup = Setup.from_json(tick.parameters, str(self._bag.path))
        if setup.release != __version__:
            self._bag.note(
                f"it was recorded by aim_teleop {setup.release} and is recomputed under the control "
                f"rules of {__version__}, so the commands may differ"
            )
        return Converter.from_setup(setup, lambda name: self._frames.get(name))

    def step(self, tick: Any) -> None:
        if tick.number == 0 and self._result.ticks and tick.parameters:  # The stack was restarted.
            self.converter, self._old_stops = self._build(tick), 0
        self._missing += max(0, tick.number - self._number - 1)
        self._number = tick.number
        if tick.parameters:
            recorded = Setup.from_json(tick.parameters, str(self._bag.path)).parameters
            self.converter.parameters = recorded.changed(self._overrides)
        self._frames = frames_from_tick(tick)
        replayed = self.converter.step(self._input(tick)).positions
        result, recorded_command = self._result, tick.command.position.tolist()
        result.ticks += 1
        if replayed is not None and len(recorded_command) >= len(
            self.converter.robot.commanded_joints
        ):
            self._compare(tick, *self._of_same_length(recorded_command, replayed))
        elif replayed is not None or recorded_command:
            result.unmatched_ticks += 1
        self._time = tick.time

    def _input(self, tick: Any) -> TickInput:
        given = input_from_tick(tick)
        if (targets := given.targets) is None:
            return given
        chosen = "" if "filter" in self._overrides else targets.filter  # It outranks the sender's.
        stops = targets.estop_count - self._old_stops
        return replace(given, targets=replace(targets, estop_count=stops, filter=chosen))

    def _of_same_length(self, *commands: list[float]) -> list[list[float]]:
        """Return `commands`. If only one drives the torso, the other gets its measured joints."""
        robot, longest = self.converter.robot, max(map(len, commands))
        names, measured = robot.commanded_joints + robot.torso_joints, self.converter.measured
        return [each + [measured[name] for name in names[len(each) : longest]] for each in commands]

    def _compare(self, tick: Any, recorded: list[float], replayed: list[float]) -> None:
        result, robot = self._result, self.converter.robot
        arms, dt = len(robot.arm_joints), (tick.time - self._time) * tick.time_scale
        self._recorded.step(recorded[:arms], dt)
        self._replayed.step(replayed[:arms], dt)
        self._differences.add(recorded, replayed)
        if recorded == replayed:
            return
        names = robot.commanded_joints + robot.torso_joints
        for name, old, new in zip(names, recorded, replayed, strict=False):
            if abs(new - old) > result.max_difference:
                result.max_difference, result.worst_joint = abs(new - old), name
                result.worst_time = tick.time - self._start
        replayed_tools = self.converter.tools_at(replayed)
        for arm_id, tool in self.converter.tools_at(recorded).items():
            apart = tool.distance_to(replayed_tools[arm_id])
            result.max_tool_difference = max(result.max_tool_difference, apart)

    def finish(self, lags: list[ReplayedLag]) -> Comparison:
        result = self._result
        result.lags = lags
        result.duration = self._time - self._start
        result.rms_difference = self._differences.value
        result.recorded_rms_acceleration = self._recorded.value
        result.replayed_rms_acceleration = self._replayed.value
        result.missing_ticks += self._missing
        if self._missing:
            self._bag.note(
                f"{self._missing} tick(s) are missing, so the commands may differ after them"
            )
        result.notes = self._bag.notes
        return result

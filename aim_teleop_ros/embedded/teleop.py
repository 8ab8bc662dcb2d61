"""The adapter for a simulator's loop. It takes measured joints and part poses, and returns targets."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.targeting.pose_filter import as_targets
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.embedded.listener import Listener
from aim_teleop_ros.embedded.script_switch import ScriptSwitch
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.link.checklist import Item, Page, paged
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.success import Judge
from aim_teleop_ros.scene.task import score
from aim_teleop_ros.sim.drives import drive_parameters

HANDOVER_SPEED = 0.5  # rad/s at which the gap to the loop's own script closes
_JUDGING = 0.125  # s of simulated time between two judgements of the goals
_log = logging.getLogger("aim_teleop")


def _numbers(what: str, values: Any, count: int) -> list[float]:
    """Return `count` floats from a list, an array or a tensor, with or without a batch dimension of 1."""
    values = getattr(values, "torch", values)  # Isaac Lab 3 wraps its tensors.
    values = values.tolist() if hasattr(values, "tolist") else values
    flat = np.asarray(values, float).ravel().tolist()
    if len(flat) != count:
        raise TeleopError(f"{what} has {len(flat)} values; expected {count}, for one environment")
    return flat


class Teleop:
    """Listens for senders from its creation until `close`. Call `step` once in each cycle.

    Args:
        joint_names: The articulation's joints, in its order.
        quaternions: The order in the parts' poses. Isaac Lab uses wxyz before 3.0, and then xyzw.
        log: A new JSON Lines file, for each step's incoming targets, filtered targets and command.
        limit_script: Hold the arms and grippers of the loop's own script to the same limits and
            clearance as an operator. Otherwise its targets are passed on as they are.
        params_file: A ROS 2 parameter file, such as `aim-teleop tune` writes.
        parameters: The ROS nodes' parameters by name, which override the file. Unless either gives
            `drive_lag`, the adapter compensates for the drives that the `scene` describes.

    Raises:
        TeleopError: A parameter or a file is bad, the articulation lacks a joint of the profile's,
            a port is in use, or the log cannot be made.
    """

    def __init__(
        self,
        joint_names: Sequence[str],
        *,
        quaternions: Literal["wxyz", "xyzw"] = "wxyz",
        log: str | Path | None = None,
        limit_script: bool = False,
        params_file: str | Path | None = None,
        **parameters: Any,
    ) -> None:
        if quaternions not in ("wxyz", "xyzw"):
            raise TeleopError(f"quaternions is {quaternions!r}; expected wxyz or xyzw")
        if params_file:
            parameters = read_parameter_file(params_file) | parameters
            parameters.pop("use_sim_time", None)  # `step` is always given the simulated time.
        parameters = {k: str(v) if isinstance(v, Path) else v for k, v in parameters.items()}
        settings = Parameters().changed(parameters)
        robot = load_robot(settings.robot)
        self._names, self._w_first = list(joint_names), quaternions == "wxyz"
        for name in robot.needed_joints:
            if name not in self._names:
                raise TeleopError(
                    f"the articulation lacks the profile's joint {name}; {expected(name, self._names)}"
                )
        if "fixtures" not in parameters:
            settings = settings.changed({"scene": settings.scene or robot.profile.scene})
        scene = load_scene(settings.scene, robot)
        if scene.drives.arm and "drive_lag" not in parameters:
            known = drive_parameters(robot, False, scene.drives)
            settings = settings.changed({k: v for k, v in known.items() if k not in parameters})
        self._scene, self._judge, self._judged_at = scene, Judge(robot, scene), -math.inf
        self._obstacles = {each.name: Attachment(WORLD, each.pose) for each in scene.obstacles}
        self._parts = dict(self._obstacles)  # and, from each step, the parts
        self._converter = Converter(settings, robot=robot, lookup=self._parts.get)
        self._receiver = Receiver(self._converter.view, settings, _log.warning)
        joints = robot.urdf.joints.values()
        self._mimics = [j for j in joints if j.mimic and j.name not in robot.commanded_joints]
        self._targets: dict[str, float] = {}
        self._times: tuple[float, float] | None = None  # of the last step: simulated, and monotonic
        self._script_gap: dict[str, float] | None = None
        self._limits_script = limit_script
        self._script_switch = ScriptSwitch(self._receiver)
        self.scripted = False  # whether the loop's script has the robot; T flips it, and so may you
        self._listener = Listener(settings, self._receiver, _log.warning)
        try:
            self._file = open(log, "xb", buffering=0) if log else None  # noqa: SIM115
        except OSError as error:
            self._listener.close()
            raise TeleopError(f"{log}: {error.strerror}; name a new file for the log") from None

    def step(
        self,
        joint_positions: Any,
        sim_time: float,
        parts: Mapping[str, Any] | None = None,
        script: Any = None,
    ) -> list[float]:
        """Run one cycle.

        Args:
            joint_positions: The measured joints, in the order of `joint_names`.
            sim_time: The simulated time in seconds, which paces motion. A decrease means a reset.
            parts: Frames' poses in the robot's `world`, each as position and quaternion. With
                all of the scene's parts among them, senders are told the status of its goals.
            script: The loop's own joint targets, which are followed while `scripted`. Without them
                the arms then hold.

        Returns:
            A position target for every joint. Those that are not driven stay where they were at
            first, or where the script or the last torso command left them.

        Raises:
            TeleopError: An argument has the wrong number of values.
        """
        measured = self._by_name("joint_positions", joint_positions)
        own = None if script is None else self._by_name("script", script)
        with self._listener.lock:
            self._listener.catch_up()
            now = time.monotonic()
            then_simulated, then = self._times or (sim_time, now)
            self._times, dt = (sim_time, now), max(0.0, sim_time - then_simulated)
            self._place_parts(parts or {}, now)
            if self._scene.goals and not 0.0 <= sim_time - self._judged_at < _JUDGING:
                self._judged_at = sim_time
                self._converter.view.checklist = self._checklist(sim_time, measured)
            restart = sim_time < then_simulated
            self._converter.view.scene_resets += restart
            targets = self._receiver.latest(now)
            self.scripted = self._script_switch.update(targets, now, self.scripted)
            if restart or not self._targets:
                self._targets = {n: q if math.isfinite(q) else 0.0 for n, q in measured.items()}
            # Motion is paced by simulated time, and the deadman by the operator's.
            scale = dt / (now - then) if now > then else 0.0
            heeded = replace(targets, clutch=False) if targets and self.scripted else targets
            has_script = self.scripted and own and all(map(math.isfinite, own.values()))
            tick = TickInput(now, heeded, measured, scale, restart=restart)
            output = self._run(tick, own if has_script else None, dt)
            if self._file:
                filtered = heeded and as_targets(heeded, output.tools)
                line = {"time": sim_time, "targets": targets, "filtered": filtered}
                self._file.write(msgspec.json.encode(line | {"command": self._targets}) + b"\n")
        return [self._targets[name] for name in self._names]

    def _by_name(self, what: str, values: Any) -> dict[str, float]:
        return dict(zip(self._names, _numbers(what, values, len(self._names)), strict=True))

    def _place_parts(self, parts: Mapping[str, Any], now: float) -> None:
        self._parts.clear()
        self._parts.update(self._obstacles)
        for name, values in parts.items():
            x, y, z, *q = numbers = _numbers(f"parts[{name!r}]", values, 7)
            if all(map(math.isfinite, numbers)) and math.hypot(*q) > 0.5:
                wxyz = quaternion.normalized(q if self._w_first else [q[3], *q[:3]])
                self._parts[name] = Attachment(WORLD, Pose((x, y, z), wxyz), now)

    def _checklist(self, sim_time: float, joints: dict[str, float]) -> list[Page]:
        """Return the pages of goals, or none unless every part of the scene has a pose."""
        if not self._parts.keys() >= {*self._scene.part_names}:
            return []
        parts = SceneState({n: self._parts[n].link_from_frame for n in self._scene.part_names})
        self._judge.observe(sim_time, joints, parts)
        goals = [
            Item(name, verdict.met, verdict.words, advice)
            for name, _, verdict, advice in self._judge.standings
        ]
        return paged(goals, score(self._scene, parts))

    def _run(self, tick: TickInput, script: dict[str, float] | None, dt: float) -> TickOutput:
        """Run the converter, and set the targets from its command or from `script`."""
        if self._script_gap is not None and not self._limits_script:
            tick = replace(tick, restart=True, sent_instead=self._targets)
        gap = self._narrowed_gap(script, dt) if script else {}
        wanted = {name: q + gap[name] for name, q in script.items()} if script else None
        if self._limits_script:
            tick = replace(tick, joint_goals=wanted)
        output = self._converter.step(tick)
        self.scripted &= output.state != State.ESTOPPED
        if wanted and self.scripted and (output.positions or not self._limits_script):
            self._script_gap, self._targets = gap, wanted
            if output.positions and self._limits_script:
                self._take_command(output)
        elif output.positions:
            self._script_gap = None
            self._take_command(output)
        return output

    def _take_command(self, output: TickOutput) -> None:
        self._targets |= zip(output.names, output.positions or (), strict=False)
        for joint in self._mimics:
            if joint.name in self._targets and joint.mimic and joint.mimic.joint in self._targets:
                source = {joint.mimic.joint: self._targets[joint.mimic.joint]}
                self._targets[joint.name] = joint.position(source)

    def _narrowed_gap(self, script: dict[str, float], dt: float) -> dict[str, float]:
        """Return the remaining offset from the script's targets, which shrinks after it takes over."""
        gap = self._script_gap or {name: self._targets[name] - q for name, q in script.items()}
        largest = max(map(abs, gap.values()))
        left = max(0.0, 1.0 - HANDOVER_SPEED * dt / largest) if largest else 0.0
        return {name: each * left for name, each in gap.items()}

    def status(self) -> Status:
        """Return the `Status`: the state, and each arm's poses and `clamped` causes."""
        with self._listener.lock:
            return self._converter.status()

    def close(self) -> None:
        """Stop listening, and close the log. Leaving a `with` block does this."""
        self._listener.close()
        if self._file:
            self._file.close()

    def __enter__(self) -> "Teleop":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""The pose filter and IK as one object, which turns targets into joint commands as the nodes do."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aim_teleop_ros.control.arm_ik import ArmIk
from aim_teleop_ros.control.ik.solver import Solver
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.reporting import arms as reporting
from aim_teleop_ros.control.reporting.reference import Reference
from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.reporting.view import View
from aim_teleop_ros.control.state.frames import Attachment, FrameLookup, Frames
from aim_teleop_ros.control.targeting.pose_filter import PoseFilter
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.control.tick.setup import Setup
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Remark
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.robot.drafting.completion import with_complete_capsules
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.loading import fixtures_of, load_scene
from aim_teleop_ros.scene.model import Outline


@dataclass(frozen=True, slots=True)
class ArmCommand:
    """What one tick asks of one arm."""

    joints: dict[str, float]  # rad, by name, from base to tool
    gripper: float | None  # position of each driven gripper joint; None if there is no gripper
    clamped: tuple[str, ...]  # why the arm falls short of its target
    torso: dict[str, float] = field(default_factory=dict)  # the torso's joints, while it is driven


class Converter:
    """From a receiver's `Targets` to joint commands. It needs no ROS; call it from one thread.

    Args:
        parameters: By default, the defaults.
        robot: In place of the profile that `parameters` names.
        fixtures: Likewise, in place of its fixtures.
        lookup: Finds frames that are not the robot's own.
        obstacles: In place of those of its scene.
        obstacle_names: One for each of `obstacles`, for messages.
        parts: In place of those of its scene. `travel` keeps clear of those that `lookup` finds.

    Raises:
        TeleopError: A file that `parameters` names is missing or bad, or an alias is.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        robot: Robot | None = None,
        fixtures: Sequence[Fixture] | None = None,
        lookup: FrameLookup | None = None,
        obstacles: Sequence[Shape] | None = None,
        obstacle_names: Sequence[str] = (),
        parts: Sequence[Outline] | None = None,
    ) -> None:
        self.parameters = parameters or Parameters()
        self.robot = with_complete_capsules(robot or load_robot(self.parameters.robot))
        is_new_cell = obstacles is None  # A recorded one is replayed as it was.
        if fixtures is None or obstacles is None or parts is None:
            scene = load_scene(self.parameters.scene, self.robot)
            fixtures = fixtures_of(self.parameters, scene) if fixtures is None else fixtures
            parts = scene.outlines if parts is None else parts
            if obstacles is None:
                obstacles, obstacle_names = scene.obstacle_shapes, scene.obstacle_names
        lists = tuple(fixtures), tuple(obstacles), tuple(obstacle_names), tuple(parts)
        self._setup = setup = Setup(self.parameters, self.robot, *lists)
        solver = Solver(self.robot, setup.obstacles)
        solver.clearance.solid_names[1 : 1 + len(obstacle_names)] = obstacle_names
        if is_new_cell:
            solver.clearance.check_home()
        kinematics = solver.kinematics
        frames = Frames(self.robot, kinematics, self._look_up_once)
        surroundings = Surroundings(solver.clearance, setup.parts, setup.fixtures, frames)
        self.ik = ArmIk(self.robot, solver, surroundings)
        self.ik.configure(self.parameters)
        self.view = View(
            Frames(self.robot, kinematics, lookup),
            self.parameters,
            self.status,
            self.ik.supervisor,
            self.ik.sample,
        )
        self.remarks: tuple[Remark, ...] = ()  # what whoever runs this would add to its status
        self._looked_up: dict[str, Attachment] = {}  # by this tick
        self._lookup = lookup
        self._filter = PoseFilter(frames, setup.fixtures, self.ik.holding)
        self._measured: dict[str, float] = {}
        self._time: float | None = None

    @classmethod
    def from_setup(cls, setup: Setup, lookup: FrameLookup) -> "Converter":
        """Return a converter that is built from `setup` alone, and finds other frames with `lookup`."""
        cell = {
            name: getattr(setup, name)
            for name in ("fixtures", "obstacles", "obstacle_names", "parts")
        }
        return cls(setup.parameters, robot=setup.robot, lookup=lookup, **cell)

    def update_joints(self, positions: Mapping[str, float]) -> None:
        """Report measured joint `positions` by name. Any subset will do, and unknown names are ignored."""
        self._measured.update({name: float(position) for name, position in positions.items()})

    def convert_targets(
        self, state: Targets | None, now: float | None = None
    ) -> dict[str, ArmCommand]:
        """Run one tick.

        Args:
            state: A receiver's `latest`.
            now: Seconds on the receiver's clock; by default `time.monotonic()`.

        Returns:
            Each arm's command by its id; empty while the robot's joints are unknown or stale.
        """
        measured, self._measured = self._measured, {}
        tick = TickInput(time.monotonic() if now is None else now, state, measured)
        if (output := self.step(tick)).positions is None:
            return {}
        command = dict(zip(output.names, output.positions, strict=True))
        torso = {name: command[name] for name in self.robot.torso_joints if name in command}
        return {
            arm_id: ArmCommand(
                {name: command[name] for name in arm.joints},
                self.ik.drives[arm_id].gripper_position,
                tuple(map(str, reporting.clamped(self.ik, arm_id))),
                torso,
            )
            for arm_id, arm in self.robot.arms.items()
        }

    def by_joint(self, arms: Mapping[str, ArmCommand]) -> dict[str, float]:
        """Return `arms`, a result of `convert_targets`, as a position for each driven joint."""
        positions: dict[str, float] = {}
        for arm_id, command in arms.items():
            positions |= command.joints | command.torso
            if (gripper := self.robot.arms[arm_id].gripper) and command.gripper is not None:
                positions |= dict.fromkeys(gripper.joints, command.gripper)
        return positions

    def step(self, tick: TickInput) -> TickOutput:
        """Run one tick on all of its inputs."""
        ik, targets = self.ik, tick.targets
        dt = 0.0 if self._time is None else max(0.0, tick.time - self._time) * tick.time_scale
        self._time, self._looked_up = tick.time, {}
        ik.prepare(tick, dt)
        tools: tuple[ArmTarget, ...] = ()
        if targets and tick.filtered:
            tools = targets.arms
        elif targets:
            feedback = ik if ik.seeded else None
            tools = self._filter.step(targets, feedback, self.parameters, tick.time, dt)
        positions = ik.step(tick, tools, self.parameters, dt)
        state = ik.supervisor.state
        return TickOutput(positions, state, tools, self._looked_up, ik.reset_count, ik.joint_names)

    def status(self) -> Status:
        """Return the state after the last tick, with each arm's poses and `clamped` causes."""
        return reporting.status(self.ik, self.remarks)

    def reference(self) -> Reference | None:
        return self.ik.reference()

    @property
    def measured(self) -> Mapping[str, float]:
        """The latest joint positions that were accepted as the robot's."""
        return self.ik.supervisor.feed.positions

    def is_state_overdue(self, now: float) -> bool:
        """Return whether the robot's next joint states should have reached a tick by `now`."""
        return self.ik.supervisor.feed.overdue(now) > 0.0

    def tools_at(self, positions: Sequence[float]) -> dict[str, Pose]:
        """Return each tool's world pose for the command `positions`, with the other joints as measured."""
        names = self.robot.commanded_joints + self.robot.torso_joints
        commanded = dict(zip(names, positions, strict=False))
        return self.ik.tools_at({**self.measured, **commanded})

    @property
    def setup(self) -> Setup:
        return self._setup._replace(parameters=self.parameters)

    def _look_up_once(self, name: str) -> Attachment | None:
        """Look up the frame `name` once in a tick, so that the tick uses the pose that is recorded."""
        if name not in self._looked_up and self._lookup and (found := self._lookup(name)):
            self._looked_up[name] = found
        return self._looked_up.get(name)

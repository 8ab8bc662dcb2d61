"""Running a sender, the receiver, the converter and MuJoCo on one simulated clock, with no ROS."""

import math
from collections import deque
from collections.abc import Callable, Mapping

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.success import LONGEST_WAIT, Judge
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps
from aim_teleop_ros.sim.drives import drive_parameters
from aim_teleop_ros.sim.mujoco.world import World

CYCLE = 1 / 60  # s between packets
_JUDGED_EVERY = 6  # cycles
_ADDRESS = ("127.0.0.1", 0)


class LockStep:
    """A whole stack that runs as fast as the CPU allows, with `ticks` control ticks for each packet.

    `lose` decides whether each datagram is lost, and `delay` is its transit time in seconds. If
    `compensated`, control is given the simulated drives' model, unless `parameters` set `drive_lag`.
    A caller that passes a `world` has reset it, and `seed` is not used.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        seed: int = 0,
        lose: Callable[[], bool] = lambda: False,
        delay: float = 0.0,
        sags: bool = False,
        compensated: bool = True,
        ticks: int = 2,
        world: World | None = None,
    ) -> None:
        parameters = parameters or Parameters()
        robot = world.robot if world else load_robot(parameters.robot)
        parameters = parameters.changed({"scene": parameters.scene or robot.profile.scene})
        scene = world.scene if world else load_scene(parameters.scene, robot)
        if compensated and not parameters.drive_lag:
            parameters = parameters.changed(drive_parameters(robot, sags, scene.drives))
        if world is None:
            (world := World(robot, scene, sags)).reset(seed)
        self.world, self._frames = world, SceneState()
        self.converter = Converter(parameters, robot=robot, lookup=self._find_part)
        # This is added to the joints' commands. Control is not told, and so does not react to it.
        self.command_error: dict[str, float] = {}
        self._joint_error: dict[str, float] = {}  # how much of that the drives have followed
        self._receiver = Receiver(self.converter.view, parameters)
        self._lose, self._delay, self._ticks = lose, delay, ticks
        self._on_the_way: deque[tuple[float, bytes]] = deque(maxlen=1000)
        self.now, self._cycles = 1.0, 0
        self.judge = Judge(robot, scene)
        self.after_cycle: Callable[[], object] = lambda: None
        self._session = Session(self._transmit)
        while not self._session.tools:
            self._cycle()
        self.context = ScriptContext(self._session, self.now, say=lambda _: None)

    def run(
        self, steps: Steps, disturb: Callable[[Message], Message] = lambda fields: fields
    ) -> None:
        """Run the `steps` of a script to their end. `disturb` may change each packet before it is sent."""
        for fields in self.context.guarded(steps):
            if fields is not None:
                self._session.send(disturb(fields), self.now)
            self._cycle()
            self.context.now = self.now

    def settle(self) -> Steps:
        """Hold the robot still until the `judge` has its verdict."""
        yield from self.context.until(lambda: not self.judge.is_settling, LONGEST_WAIT)

    def _find_part(self, name: str) -> Attachment | None:
        self._frames = self._frames or self.world.scene.frames(self.world.parts())
        pose = self._frames.get(name)
        return None if pose is None else Attachment(WORLD, pose, self.now)

    def _transmit(self, datagram: bytes) -> None:
        if not self._lose():
            self._on_the_way.append((self.now + self._delay, datagram))

    def _cycle(self) -> None:
        if self._cycles % _JUDGED_EVERY == 0:
            self.judge.observe(self.now, self.world.positions(), self.world.parts())
        self._cycles += 1
        self._session.ask(self.now)
        for _ in range(self._ticks):
            while self._on_the_way and self._on_the_way[0][0] <= self.now:
                _, datagram = self._on_the_way.popleft()
                if answer := self._receiver.handle(datagram, _ADDRESS, self.now):
                    self._session.receive(answer, self.now)
            self.converter.update_joints(_offset(self.world.positions(), self._joint_error, -1.0))
            arms = self.converter.convert_targets(self._receiver.latest(self.now), self.now)
            self.world.command(_offset(self.converter.by_joint(arms), self.command_error, 1.0))
            self.world.step(dt := CYCLE / self._ticks)
            self.now, self._frames = self.now + dt, SceneState()
            for name, error in self.command_error.items():
                followed = self._joint_error.get(name, 0.0)
                share = -math.expm1(-dt / self.converter.parameters.drive_lag)
                self._joint_error[name] = followed + share * (error - followed)
        self.after_cycle()


def _offset(joints: dict[str, float], by: Mapping[str, float], sign: float) -> dict[str, float]:
    return joints | {name: joints[name] + sign * by[name] for name in by.keys() & joints.keys()}

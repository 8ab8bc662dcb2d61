"""The console without its server or a browser, on a clock that the test turns."""

import json

from builtin_interfaces.msg import Time

from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.controls import Controls
from aim_teleop_ros.console.report import Reporter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.conversions import status_message
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.drives import drive_parameters
from aim_teleop_ros.sim.mujoco.world import World
from support.desk import Desk
from support.harness import DT, Harness


class Pages(Desk):
    """A page is any name. `parts` gives the parts' poses; by default they are at their start."""

    def __init__(self, harness=None, scene="", **options):
        super().__init__(harness, frame="world", quiet=True, **options)
        self.controls = Controls(self.sender, self._set_torso_mode)
        self.step = self.controls.step
        scene = load_scene(scene, self.harness.robot)
        self.cell = Cell(self.harness.robot, False, scene.fixtures, scene)
        self.parts = {part.name: part.pose for part in scene.parts}.copy
        self._reporter = None

    def _set_torso_mode(self, mode, on_failure):
        converter = self.harness.converter
        converter.parameters = converter.parameters.changed({"torso": mode.value})

    def ask(self, page, kind, then=0.3, **fields):
        self.controls.hear(page, json.dumps({"type": kind, **fields}), self.harness.now)
        self.wait(then)

    def stay(self, page, seconds):
        for _ in range(round(seconds / 0.1)):
            self.ask(page, "alive", 0.1)

    def drag(self, page, seconds, by=(0, 0, 0), turn=(0, 0, 0)):
        """It goes on holding."""
        self.ask(page, "clutch", 0, held=True)
        self.ask(page, "drag", 0, by=by, turn=turn)
        self.stay(page, seconds)

    def joints(self):
        return self.harness.command

    def shown(self, page="a"):
        cell, now = self.cell, self.harness.now
        self._reporter = self._reporter or Reporter(cell, self.sender._client, "ros")
        cell.status = status_message(self.harness.converter.status(), 0.0, Time(), "")
        cell.status_heard, cell.joints = now, self.joints()
        cell.parts = {name: ("world", pose) for name, pose in self.parts().items()}
        return self.controls.shown_to(page, self._reporter.report(cell.poses(), now))


class SimulatedPages(Pages):
    """With MuJoCo's `world` for the robot and the parts."""

    def __init__(self, scene, robot="r1", seed=0, **options):
        model = load_robot(robot)
        self.world = world = World(model, load_scene(scene, model))
        world.reset(seed)

        def find(name):
            pose = world.scene.frames(world.parts()).get(name)
            return pose and Attachment("world", pose, harness.now)

        def measure(command):
            world.command(command)
            world.step(DT)
            return world.positions()

        drives = drive_parameters(model, False, world.scene.drives)
        harness = Harness(lookup=find, robot=robot, scene=scene, **drives)
        harness.measure = measure
        super().__init__(harness, scene, **options)
        self.parts, self.joints = world.parts, world.positions

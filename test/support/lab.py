"""The few Isaac Lab calls that examples/isaac_lab_loop.py makes, around MuJoCo.

`python lab.py PORT LOG` runs that example against the tour, and needs neither ROS nor pytest.
"""

import runpy
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from aim_teleop_ros.demo.ground_truth import JointGroundTruth
from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.pacing import run_script
from aim_teleop_ros.senders.scripting.context import ScriptContext
from aim_teleop_ros.sim.mujoco.world import World

DT = 0.01


class Tensor(np.ndarray):
    def new_tensor(self, data):
        return np.array(data).view(Tensor)


class ProxyArray:
    """Isaac Lab 3.0's, on a GPU: it has no tensor's methods, and numpy cannot read it."""

    def __init__(self, tensor):
        self.torch = tensor


class RigidObject:
    """Like Isaac Lab's, its pose is read again only after an `update`."""

    def __init__(self, lab, name):
        self._lab, self._name = lab, name
        self.update(0)

    def update(self, _):
        pose = self._lab.world.parts()[self._name]
        turn = (*pose.wxyz[1:], pose.wxyz[0]) if self._lab.major >= 3 else pose.wxyz
        self.data = SimpleNamespace(root_pose_w=self._lab.field(pose.p + turn))


class Lab:
    """It is the app, the simulation, the scene and the articulation at once.

    As a `gym` task, it keeps the parts in `obj_dict` and not in the scene.
    """

    def __init__(self, major=2, scene="roco", gym=False):
        robot, self.running, self.major = load_robot("r1"), True, major
        self.world, self.pause = World(robot, load_scene(scene, robot)), time.sleep
        self.joint_names = sorted(self.world.joint_names, key=lambda name: name[::-1])
        parts = {name: RigidObject(self, name) for name in self.world.scene.part_names}
        self.obj_dict, self.rigid_objects = (parts, {}) if gym else (None, parts)
        self.update(0)

    def __getitem__(self, name):
        return self if name == "robot" else self.rigid_objects[name]

    def field(self, values):
        tensor = np.array([values]).view(Tensor)
        return ProxyArray(tensor) if self.major >= 3 else tensor

    def is_running(self):
        return self.running

    def get_physics_dt(self):
        return DT

    def set_joint_position_target(self, targets):
        self._targets = dict(zip(self.joint_names, targets[0].tolist(), strict=True))

    def write_data_to_sim(self):
        self.world.command(self._targets)

    def step(self):
        self.world.step(DT)
        self.pause(DT)

    def update(self, _):
        for part in self.rigid_objects.values():
            part.update(DT)
        self.positions = self.world.positions()
        self.data = SimpleNamespace(
            joint_pos=self.field([self.positions[n] for n in self.joint_names])
        )


def start_example(lab, **options):
    """Its thread, which ends when `lab.running` is cleared."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/isaac_lab_loop.py"))["run"]
    given, options = (lab, lab, lab, lab.obj_dict), {"scene": lab.world.scene.name} | options
    loop = threading.Thread(target=example, args=given, kwargs=options, daemon=True)
    loop.start()
    return loop


def main(port, log):
    lab = Lab(scene="gearbox")
    loop = start_example(lab, port=port, state_port=port, log=log)
    with Connection(port=int(port)) as connection:
        assert connection.wait_until_ready(print, give_up=lambda: not loop.is_alive())
        context = ScriptContext(connection, time.monotonic())

        def steps():
            yield from Tour(
                context, JointGroundTruth(lab.world.robot, lambda: lab.positions)
            ).steps()
            gear = yield from context.find("gear_2")
            print(f"gear_2 is at {gear.p[0]:.3f}, {gear.p[1]:.3f}")

        run_script(steps(), context, connection, 60)
    lab.running = False
    loop.join()
    print(
        f"Python {sys.version_info.major}.{sys.version_info.minor}, rclpy loaded: {'rclpy' in sys.modules}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

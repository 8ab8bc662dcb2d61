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


class Lab:
    """It is the app, the simulation, the scene and the articulation at once."""

    def __init__(self, major=2):
        self.world, self.running, self._major = World(load_robot("r1")), True, major
        self.joint_names = sorted(self.world.joint_names, key=lambda name: name[::-1])
        self.update(0)

    def __getitem__(self, name):
        if name == "robot":
            return self
        pose = self.world.parts()[name]
        turn = (*pose.wxyz[1:], pose.wxyz[0]) if self._major >= 3 else pose.wxyz
        return SimpleNamespace(data=SimpleNamespace(root_pose_w=self._field(pose.p + turn)))

    def _field(self, values):
        tensor = np.array([values]).view(Tensor)
        return ProxyArray(tensor) if self._major >= 3 else tensor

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
        time.sleep(DT)

    def update(self, _):
        self.positions = self.world.positions()
        self.data = SimpleNamespace(
            joint_pos=self._field([self.positions[n] for n in self.joint_names])
        )


def start_example(lab, **options):
    """Its thread, which ends when `lab.running` is cleared."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/isaac_lab_loop.py"))["run"]
    loop = threading.Thread(target=example, args=(lab, lab, lab), kwargs=options, daemon=True)
    loop.start()
    return loop


def main(port, log):
    lab = Lab()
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

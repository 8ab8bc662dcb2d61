"""A robot in MuJoCo among random obstacles and fixed parts, as a `Rig`'s plant."""

import json

import mujoco
import numpy as np

from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.sim.mujoco.world import World

CYCLE = 0.01  # s


def random_scene(robot, size, chance, path):
    """Write a scene with bodies within about `size` metres of the left tool, and clear of the arms."""
    clearance, table = Clearance(robot), robot.profile.table.top
    axes = np.linspace(clearance.ends[:, :3], clearance.ends[:, 3:], 20)
    bodies = []
    while len(bodies) < 6:
        radius = size * chance.uniform(0.15, 0.3)  # of a ball that encloses the body
        xyz = robot.home_pose("L").p + size * chance.uniform(-1, 1, 3)
        gaps = np.linalg.norm(axes - xyz, axis=2).min(axis=0) - clearance.capsules["radius"]
        others = [np.linalg.norm(xyz - each["xyz"]) - room for each, room in bodies]
        if min(gaps.min() - 0.02, xyz[2] - table, *others) > radius:
            shapes = {"box": [1.15 * radius] * 3, "cylinder": [0.6 * radius, 1.5 * radius]}
            kind, dimensions = [*shapes.items(), ("sphere", radius)][len(bodies) % 3]
            place = {"xyz": xyz.tolist(), "rpy": chance.uniform(-3, 3, 3).tolist()}
            bodies.append(({"name": f"body_{len(bodies)}", kind: dimensions, **place}, radius))
    obstacles, parts = [each for each, _ in bodies[:3]], [each for each, _ in bodies[3:]]
    path.write_text(
        json.dumps({"obstacles": obstacles, "parts": [x | {"fixed": True} for x in parts]})
    )
    return load_scene(path, robot)


class SimulatedRobot:
    """It takes the newest command in each cycle, and then calls `after_cycle`."""

    def __init__(self, robot, scene: Scene):
        self.world, self.after_cycle = World(robot, scene), lambda: None
        self.frozen_until = self.deaf_until = 0.0
        self.time = 100.0
        self._command, self._milliseconds = None, 0
        model = self.world.model
        self._bodies = [model.body(each).name for each in model.geom_bodyid]

    @property
    def positions(self):
        return self.world.positions()

    def command(self, positions, now):
        if now >= self.deaf_until:
            self._command = positions

    def reset(self, now, pause, rewinds):
        self.world.reset()
        self.frozen_until = self.deaf_until = max(self.frozen_until, now + pause)
        self._command, self.time = None, 0.0 if rewinds else self.time

    def step(self, now):
        """Return whether the robot publishes its state in this millisecond."""
        self._milliseconds += now >= self.frozen_until
        if self._milliseconds < 1000 * CYCLE:
            return False
        self.world.command(self._command or {})
        self.world.step(CYCLE)
        self._milliseconds, self.time = 0, self.time + CYCLE
        self.after_cycle()
        return True

    def contacts(self):
        """Yield the link, the other body, and the force on that link, for each contact of an arm."""
        model, data, wrench = self.world.model, self.world.data, np.zeros(6)
        for index, (one, other) in enumerate(data.contact.geom.tolist()):
            first, second = self._bodies[one], self._bodies[other]
            if first.startswith("link:") or second.startswith("link:"):
                mujoco.mj_contactForce(model, data, index, wrench)
                force = wrench[:3] @ data.contact.frame[index].reshape(3, 3)
                is_first = first.startswith("link:")
                yield (first, second, -force) if is_first else (second, first, force)

    def finger_speed(self, arm):
        """Return the share of its stroke that the arm's gripper covers in a second."""
        gripper = self.world.robot.arms[arm].gripper
        speed = self.world.data.joint(gripper.joints[0]).qvel[0]
        return abs(speed / (gripper.position(1.0) - gripper.position(0.0)))

    def tool(self, link):
        """Return a link's position and quaternion, as MuJoCo has them."""
        body = self.world.data.body(f"link:{link}")
        return body.xpos.copy(), body.xquat.copy()

"""What is held, reached and met, read from MuJoCo's own contacts and bodies.

It imports nothing from the product, and knows the scenes' shapes only from the test that made them.
"""

import math

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

_FINGERS = {
    "r1": ("link:left_gripper_link1", "link:left_gripper_link2"),
    "so101": ("link:gripper_link", "link:moving_jaw_so101_v1_link"),
}
_TOOLS = {"r1": "link:left_gripper_tcp", "so101": "link:gripper_frame_link"}
_PRESSES = 0.02  # N


class Referee:
    """Watches the left or only arm."""

    def __init__(self, model, data, robot):
        self._model, self._data, self._robot = model, data, robot

    def touching(self, part):
        """The bodies that press on the part. One that MuJoCo has put to sleep has none."""
        model, data, force, names = self._model, self._data, np.zeros(6), set()
        for index, contact in enumerate(data.contact):
            pair = {model.body(model.geom_bodyid[geom]).name for geom in contact.geom}
            mujoco.mj_contactForce(model, data, index, force)
            if part in pair and force[0] > _PRESSES:
                names |= pair - {part}
        return names

    def is_pinched(self, part):
        return set(_FINGERS[self._robot]) <= self.touching(part)

    def is_between_fingers(self, part):
        """Whether each finger is within 1 mm of the part, so that it may or may not be held."""
        model, geom = self._model, self._model.body(part).geomadr[0]
        return all(
            any(
                mujoco.mj_geomDistance(model, self._data, geom, each, 0.002, None) < 0.001
                for each in np.flatnonzero(model.geom_bodyid == model.body(finger).id)
            )
            for finger in _FINGERS[self._robot]
        )

    def speed(self, part):
        """In m/s, with its spin counted at 20 mm from its centre."""
        velocity = self._data.joint(f"part:{part}").qvel
        return np.linalg.norm(velocity[:3]) + 0.02 * np.linalg.norm(velocity[3:])

    def centre(self, part):
        return self._data.body(part).xpos.copy()

    def seen_from(self, body, part):
        frame = self._data.body(body)
        return (self.centre(part) - frame.xpos) @ frame.xmat.reshape(3, 3)

    def lowest(self, part):
        """The height of the lowest point of a part that is one box, cylinder or sphere."""
        geom = self._model.body(part).geomadr[0]
        up, size = np.abs(self._data.geom_xmat[geom][6:]), self._model.geom_size[geom]
        below = {
            mujoco.mjtGeom.mjGEOM_BOX: up @ size,
            mujoco.mjtGeom.mjGEOM_CYLINDER: up[2] * size[1] + math.hypot(*up[:2]) * size[0],
            mujoco.mjtGeom.mjGEOM_SPHERE: size[0],
        }[mujoco.mjtGeom(self._model.geom_type[geom])]
        return self._data.geom_xpos[geom][2] - below

    def tool_error(self, xyz, rpy_deg):
        """Metres and radians from that pose."""
        tool = self._data.body(_TOOLS[self._robot])
        turn = Rotation.from_matrix(tool.xmat.reshape(3, 3))
        wanted = Rotation.from_euler("xyz", rpy_deg, degrees=True)
        return math.dist(tool.xpos, xyz), (turn.inv() * wanted).magnitude()

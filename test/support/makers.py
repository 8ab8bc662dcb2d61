"""The makers' own URDFs, and forward kinematics that shares no code with the product."""

import os
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

CHECKOUT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("AIM_TELEOP_MAKER_URDFS", CHECKOUT.parent / "shared" / "robots"))


def maker_urdf(name):
    path = FOLDER / f"{name}.urdf"
    if not path.exists():
        pytest.skip(f"needs the maker's URDF {path.name}; set AIM_TELEOP_MAKER_URDFS to its folder")
    return path


def matrix(p, wxyz=(1, 0, 0, 0)):
    mujoco.mju_quat2Mat(turn := np.empty(9), np.divide(wxyz, np.linalg.norm(wxyz)))
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = turn.reshape(3, 3), p
    return result


def rotation(vector):
    """The 3 x 3 matrix of a rotation vector. MuJoCo's functions are many times as quick as scipy's."""
    mujoco.mju_quatIntegrate(wxyz := np.array([1.0, 0, 0, 0]), np.asarray(vector, float), 1.0)
    mujoco.mju_quat2Mat(turn := np.empty(9), wxyz)
    return turn.reshape(3, 3)


def _quaternion(turn):
    mujoco.mju_mat2Quat(wxyz := np.empty(4), turn.ravel())
    return wxyz


def rotation_vector(turn):
    mujoco.mju_quat2Vel(vector := np.empty(3), _quaternion(turn), 1.0)
    return vector


def p_and_q(pose):
    """A 4 x 4 pose as the wire's `p` and `q`."""
    return {"p": pose[:3, 3].tolist(), "q": _quaternion(pose[:3, :3]).tolist()}


def separation(a, b):
    """Metres and radians between two 4 x 4 poses."""
    turn = rotation_vector(a[:3, :3].T @ b[:3, :3])
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(np.linalg.norm(turn))


def _numbers(element, key, default):
    return np.array((default if element is None else element.get(key, default)).split(), float)


class Reference:
    def __init__(self, urdf):
        """`urdf` is a path, or the text itself."""
        root = ET.parse(urdf).getroot() if isinstance(urdf, Path) else ET.fromstring(urdf)
        self.joints = {}
        for joint in root.findall("joint"):
            origin = matrix(_numbers(joint.find("origin"), "xyz", "0 0 0"))
            rpy = _numbers(joint.find("origin"), "rpy", "0 0 0")
            origin[:3, :3] = Rotation.from_euler("xyz", rpy).as_matrix()
            self.joints[joint.find("child").get("link")] = (
                joint.get("name"),
                joint.get("type"),
                joint.find("parent").get("link"),
                origin,
                _numbers(joint.find("axis"), "xyz", "1 0 0"),
            )

    def pose(self, link, positions, frame=None):
        """`link` in `frame`, by default the root, as a 4 x 4 matrix."""
        if frame:
            return np.linalg.inv(self.pose(frame, positions)) @ self.pose(link, positions)
        pose = np.eye(4)
        while link in self.joints:
            name, kind, link, origin, axis = self.joints[link]
            if kind == "prismatic":
                pose[:3, 3] += axis * positions.get(name, 0.0)
            elif kind != "fixed":
                pose[:3] = rotation(axis * positions.get(name, 0.0)) @ pose[:3]
            pose = origin @ pose
        return pose


def profile_of(name, folder):
    """What to give as `robot`: a shipped name, or a test profile put beside its maker's URDF."""
    if name in ("r1", "so101"):
        return name
    (folder / f"{name}.urdf").write_bytes(maker_urdf(name).read_bytes())
    path = folder / f"{name}.yaml"
    path.write_bytes((CHECKOUT / "test" / "profiles" / path.name).read_bytes())
    return str(path)

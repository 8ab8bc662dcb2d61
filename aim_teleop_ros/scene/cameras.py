"""Chooses a scene's cameras, and computes their frames and intrinsics."""

import math

from msgspec import structs

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.devices import has_pose
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.scene.model import Scene

RATE = 20  # Hz
# A camera is placed with x forward and z up. Its optical frame has z forward and y down.
_OPTICAL = Pose(wxyz=(0.5, -0.5, 0.5, -0.5))
OPENGL = Pose(wxyz=(0.0, 1.0, 0.0, 0.0))  # OpenGL's camera in the optical frame: it looks along -z


def cameras_of(robot: Robot, scene: Scene) -> tuple[Camera, ...]:
    """Return the scene's cameras, or else the profile's, or else one camera that faces the tools.

    A camera with a device and no pose also faces the tools, wherever it has to be drawn.
    Raises TeleopError if two cameras share a name, or if a camera is on an unknown link.
    """
    cameras = scene.cameras or robot.profile.cameras or (_overview(robot),)
    names = [each.name for each in cameras]
    for camera in cameras:
        if names.count(camera.name) > 1:
            raise TeleopError(f"two cameras are named {camera.name}; rename one")
        if camera.frame not in robot.urdf.links:
            problem = f"camera {camera.name} is on {camera.frame}, which is no link"
            raise TeleopError(f"{problem}; {expected(camera.frame, robot.urdf.links)}")
    real = {each.camera for each in scene.devices}
    return tuple(
        structs.replace(_overview(robot), name=each.name, size=each.size)
        if each.name in real and not has_pose(each)
        else each
        for each in cameras
    )


def _overview(robot: Robot) -> Camera:
    tools = [robot.home_pose(arm).p for arm in robot.arms]
    work = vector.lerp(tools[0], tools[-1], 0.5)
    away = max(0.3, math.hypot(*tools[0][:2]))
    at = vector.add(work, (away, 0.0, 0.6 * away))
    return Camera(name="front", xyz=at, rpy=(0.0, 0.7, math.pi), fov=1.3)


def optical_frame(camera: str) -> str:
    return f"{camera}_optical_frame"


def link_from_optical(camera: Camera) -> Pose:
    return camera.pose @ _OPTICAL


def varied_mount(camera: Camera, look: Look) -> Pose:
    """Return OpenGL's camera frame in the camera's link, with the shift and turn that `look` gives it."""
    shift, turn = look.cameras.get(camera.name, (vector.ZERO, vector.ZERO))
    return link_from_optical(camera) @ OPENGL @ Pose(shift, quaternion.from_rotation_vector(turn))


def focal_length(camera: Camera) -> float:
    """Return the camera's focal length in pixels. The pixels are square."""
    return camera.size[0] / 2 / math.tan(camera.fov / 2)

"""A scene's joint positions travel with its poses."""

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.state import SceneState


def test_an_update_keeps_the_poses_and_joints_that_it_does_not_name():
    state = SceneState({"door": Pose(), "lid": Pose()}, {"door": 0.5, "lid": 0.1})
    moved = Pose((1.0, 0.0, 0.0))
    assert state | {"door": moved} == SceneState({"door": moved, "lid": Pose()}, state.joints)

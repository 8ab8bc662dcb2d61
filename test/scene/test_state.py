"""A scene's joint positions travel with its poses, as far as the goals' conditions."""

from dataclasses import replace

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.goals import Goal, Verdict
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.success import Judge


def test_an_update_keeps_the_poses_and_joints_that_it_does_not_name():
    state = SceneState({"door": Pose(), "lid": Pose()}, {"door": 0.5, "lid": 0.1})
    moved = Pose((1.0, 0.0, 0.0))
    assert state | {"door": moved} | SceneState(joints={"lid": 0.2}) == SceneState(
        {"door": moved, "lid": Pose()}, {"door": 0.5, "lid": 0.2}
    )


def test_a_goal_is_judged_again_when_only_a_joint_has_moved():
    class Opened:
        def judge(self, part, frames):
            return Verdict(frames.joints["block"] > 0.1, "open", 0.0)

    robot = load_robot("r1")
    scene = replace(load_scene("block_in_bin", robot), goals=(Goal("", "block", Opened(), "open"),))
    judge, met = Judge(robot, scene), []
    for now, position in enumerate((0.0, 0.2)):
        judge.observe(now, robot.home, layout(scene) | SceneState(joints={"block": position}))
        met.append(judge.placements[0].verdict.met)
    assert met == [False, True]

"""The launched robot, driven by each ROS topic; and the recording of that, replayed."""

import contextlib
import json

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy
from std_msgs.msg import Float64
from std_srvs.srv import Trigger
from tf2_ros import StaticTransformBroadcaster

from aim_teleop_ros.cli import main
from support.harness import moved
from support.makers import matrix, p_and_q
from support.operated import operated
from support.waiting import wait_for

STILL = pytest.approx([0] * 6, abs=0.1)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return tmp_path_factory.mktemp("topics") / "bag"


@pytest.fixture(scope="module")
def launched(bag):
    with operated(namespace="cell", joy="true", record=bag) as robot:
        yield robot


@pytest.fixture
def robot(launched):
    launched.reaches("idle", "released", "timed_out")
    launched.rest()
    return launched


@contextlib.contextmanager
def streaming(robot, topic, message, qos=10):
    """50 times a second. The message may be changed meanwhile."""
    publisher = robot.probe.create_publisher(type(message), f"/cell/{topic}", qos)
    timer = robot.probe.create_timer(0.02, lambda: publisher.publish(message))
    try:
        yield
    finally:
        timer.cancel()


def fill(message, pose):
    """A Pose or a Transform."""
    place, turn = (getattr(message, name) for name in message.get_fields_and_field_types())
    (place.x, place.y, place.z), (turn.w, turn.x, turn.y, turn.z) = p_and_q(pose).values()


def sinking():
    twist = TwistStamped()
    twist.header.frame_id, twist.twist.linear.z = "cell/world", -0.04
    return twist


def test_a_pose_in_a_frame_of_the_users_own_is_reached_and_silence_releases(robot):
    before, bench = robot.tool("R"), matrix((0.3, -0.5, 0.8), (0.6, 0, 0, 0.8))
    frame, pose = TransformStamped(child_frame_id="bench"), PoseStamped()
    frame.header.frame_id, pose.header.frame_id = "cell/world", "bench"
    fill(frame.transform, bench)
    fill(pose.pose, np.linalg.inv(bench) @ moved(before, (-0.02, 0.03, -0.04), (0, 0, 0.1)))
    StaticTransformBroadcaster(robot.probe).sendTransform(frame)
    with streaming(robot, "teleop/right/pose_cmd", pose):
        robot.arrives(before, [-20, 30, -40, 0, 0, 5.73], "R")
        assert robot.status.owner == "ROS topics"
    robot.reaches("released", "timed_out")


def test_a_best_effort_twist_moves_the_tool_along_its_axis_alone(robot):
    before = robot.tool()
    with streaming(robot, "teleop/left/twist_cmd", sinking(), qos_profile_sensor_data):
        wait_for(lambda: robot.moved(before)[2] < -20)
    robot.reaches("released", "timed_out")
    robot.rest()
    assert np.delete(robot.moved(before), 2) == pytest.approx([0] * 5, abs=0.3)


def test_a_grip_works_its_gripper(robot):
    before = robot.tool()
    with streaming(robot, "teleop/left/grip_cmd", Float64(data=0.25)):
        wait_for(lambda: abs(robot.joints["left_gripper_axis1"] - 0.01) < 0.001)
    assert robot.moved(before) == STILL


def test_after_a_stop_by_service_a_stream_drives_again_only_once_it_is_resumed(robot):
    def call(service):
        return robot.probe.call(Trigger, f"/cell/teleop/{service}").success

    with streaming(robot, "teleop/left/twist_cmd", sinking()):
        robot.reaches("tracking")
        assert call("estop") and not call("resume_ros_input")
        robot.rest()
        before = robot.tool()
        assert call("clear_estop")
        robot.process.wait_for_output("call the service teleop/resume_ros_input")
        robot.rest()
        assert robot.moved(before) == STILL
        assert call("resume_ros_input")
        wait_for(lambda: robot.moved(before)[2] < -5)


def test_joy_drives_while_a_is_held_and_silence_releases(robot):
    def presses_a():
        joy.buttons[0] = int(not joy.buttons[0])
        robot.rest()
        return joy.buttons[0] and robot.status.state == "tracking"

    before, joy = robot.tool(), Joy(axes=[0.0] * 6, buttons=[0] * 21)
    with streaming(robot, "joy", joy):
        wait_for(presses_a)
        joy.axes[5] = -0.7
        wait_for(lambda: robot.moved(before)[2] > 15)
    robot.reaches("released", "timed_out")
    robot.rest()
    assert np.delete(robot.moved(before), 2) == pytest.approx([0] * 5, abs=0.3)


def test_the_recording_gives_the_same_commands_again(robot, bag, capsys):
    before = robot.tool()
    with streaming(robot, "teleop/left/twist_cmd", sinking()):
        wait_for(lambda: robot.moved(before)[2] < -5)
    robot.process.interrupt()
    robot.process.wait()
    capsys.readouterr()
    assert main(["replay", str(bag), "--offline", "--tolerance", "1e-6", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["recorded_rms_acceleration"] > 0.01

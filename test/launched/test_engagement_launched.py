"""A launched stack with a process for each stage, beside scene resets and a bag player."""

import contextlib
import time
from types import SimpleNamespace

import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from aim_teleop.msg import EeTargets, TeleopStatus
from aim_teleop.srv import ResetScene
from aim_teleop_ros.robot import load_robot
from support.makers import Reference
from support.outside import R1_HOME, RawSender, launch_stack
from support.probe import Probe
from support.waiting import wait_for

R1 = Reference(load_robot("r1").urdf.text)
HOME = R1.pose("left_gripper_tcp", R1_HOME)


@pytest.fixture(scope="module")
def cell():
    with (
        launch_stack(sim="mujoco", composed="false", scene="none") as stack,
        Probe() as probe,
        RawSender(stack.arguments["port"]) as sender,
    ):
        states = probe.collect(JointState, "/joint_states")
        sender.wait_for_state("idle")
        yield SimpleNamespace(stack=stack, probe=probe, sender=sender, states=states)


def lift(state):
    """The metres by which a joint state has the left tool above its home."""
    joints = dict(zip(state.name, state.position, strict=True))
    return R1.pose("left_gripper_tcp", joints)[2, 3] - HOME[2, 3]


def assert_stays_at(cell, height, count=80):
    first = len(cell.states)
    wait_for(lambda: len(cell.states) > first + count)
    assert max(abs(lift(each) - height) for each in cell.states[first::8]) < 0.002


def reset_scene(cell):
    cell.probe.call(ResetScene, "/sim/reset_scene")
    wait_for(lambda: abs(lift(cell.states[-1])) < 0.001)
    wait_for(lambda: cell.sender.ask().get("state") in ("released", "tracking", "timed_out"))


@contextlib.contextmanager
def playing(recorded):
    """Publish `recorded`, a list of messages for each topic, in a loop and with fresh stamps."""
    with Probe() as player:
        publishers = {
            topic: player.create_publisher(type(messages[0]), topic, 10)
            for topic, messages in recorded.items()
        }
        played = []

        def play():
            for topic, messages in recorded.items():
                message = messages[len(played) % len(messages)]
                message.header.stamp = player.get_clock().now().to_msg()
                publishers[topic].publish(message)
            played.append(time.monotonic())

        player.create_timer(0.01, play)
        yield player.get_name(), played


def test_a_clutch_that_is_held_through_a_scene_reset_moves_nothing(cell):
    cell.sender.lift(0.06)
    reset_scene(cell)
    assert_stays_at(cell, 0.0)
    answer = wait_for(cell.sender.ask)
    assert answer["interruption"] == "reset" and "awaits_engage" in answer["reasons"]
    cell.sender.wait_for_message("was reset")
    cell.sender.lift(0.02)


def test_a_pose_stream_that_goes_on_through_a_scene_reset_moves_nothing(cell):
    cell.sender.fields = None
    goal, (w, x, y, z) = PoseStamped(), wait_for(cell.sender.ask)["arms"][0]["home"]["q"]
    goal.header.frame_id = "world"
    at, turn = goal.pose.position, goal.pose.orientation
    (at.x, at.y, at.z), (turn.w, turn.x, turn.y, turn.z) = HOME[:3, 3] + (0, 0, 0.06), (w, x, y, z)
    cell.sender.wait_for_state("timed_out")
    with playing({"/teleop/left/pose_cmd": [goal]}):
        wait_for(lambda: lift(cell.states[-1]) > 0.055, what=lambda: cell.stack.output)
        reset_scene(cell)
        assert_stays_at(cell, 0.0)
        assert cell.probe.call(Trigger, "/teleop/resume_ros_input").success
        wait_for(lambda: lift(cell.states[-1]) > 0.01)


def test_a_travel_reports_its_goals_id_across_the_stages(cell):
    cell.sender.engage(0.03)
    arm = cell.sender.fields["arms"][0] | {"mode": "travel", "goal_id": 7}
    cell.sender.fields = cell.sender.fields | {"arms": [arm]}

    def progress():
        told = wait_for(cell.sender.ask)["arms"][0]
        return told.get("goal_id"), told.get("travel")

    wait_for(lambda: progress() == (7, "arrived"), what=progress)


def test_a_bag_played_beside_a_stopped_stack_neither_clears_the_stop_nor_moves_the_robot(cell):
    sender, probe = cell.sender, cell.probe
    kinds = {
        "/teleop/targets": EeTargets,
        "/teleop/filtered_targets": EeTargets,
        "/teleop/status": TeleopStatus,
        "/joint_command": JointState,
    }
    heard = {topic: probe.collect(kind, topic) for topic, kind in kinds.items()}
    sender.lift(0.06)
    sender.stop()
    sender.wait_for_state("estopped")
    sender.clear()
    sender.lift(0.0)
    recorded = {topic: messages.copy() for topic, messages in heard.items()}
    stop = next(each for each in recorded["/teleop/targets"] if each.estop)
    cleared = recorded["/teleop/targets"][-1]
    assert cleared.clear_count > stop.clear_count
    sender.fields = None
    assert probe.call(Trigger, "/teleop/estop").success

    with playing({"/teleop/targets": [stop] * 100 + [cleared] * 10_000}) as (_, played):
        wait_for(lambda: len(played) > 150)
        assert {sender.ask().get("state") for _ in range(10)} <= {"estopped", None}
    with playing(recorded) as (player, _):
        assert_stays_at(cell, 0.0, count=200)
        sender.wait_for_message(player)
        assert sender.ask()["state"] == "estopped"

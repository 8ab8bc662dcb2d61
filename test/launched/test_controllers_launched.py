"""The stack feeding stand-ins for the forward and gripper controllers, with joints out of order."""

import time

import pytest
from std_msgs.msg import Float64MultiArray

from support import ros2_control
from support.outside import R1_HOME, RawSender, launch_stack
from support.probe import Probe
from support.waiting import wait_for

FINGERS = {"L": "left_gripper_axis1", "R": "right_gripper_axis1"}
HELD = 0.02  # m; the right gripper holds a part of this size from before the launch
TOP_SPEED = 0.15  # m/s


@pytest.fixture(scope="module")
def manager():
    with Probe() as probe:
        manager = ros2_control.Manager(probe, R1_HOME | {FINGERS["R"]: HELD})
        manager.floors[FINGERS["R"]], manager.targets[FINGERS["R"]] = HELD, 0.0
        left = [f"left_arm_joint{n}" for n in (3, 1, 6, 2, 5, 4)]
        right = [*(f"right_arm_joint{n}" for n in (6, 4, 5, 1, 3, 2)), "torso_joint2"]
        ros2_control.Forward(manager, "left", left)
        ros2_control.Forward(manager, "right", right)
        ros2_control.Gripper(manager, "L", FINGERS["L"], "parallel_gripper_action_controller", 12.0)
        ros2_control.Gripper(manager, "R", FINGERS["R"], "effort_controllers", 7.0)
        ros2_control.SpeedSlider(manager, "slider")
        yield manager
        assert manager.refused == []


@pytest.fixture(scope="module")
def sender(manager, tmp_path_factory):
    file = tmp_path_factory.mktemp("controllers") / "slow.yaml"
    file.write_text(f"/**: {{ros__parameters: {{free_linear_speed: {TOP_SPEED}}}}}")
    stack = launch_stack(controllers="left, right,L,R", sim=None, params_file=file)
    with stack, RawSender(stack.arguments["port"]) as sender:
        sender.wait_for_state("idle")
        yield sender
        assert "mujoco_sim" not in stack.output


def wait_for_cycles(manager, count):
    wait_for(lambda first=manager.cycles: manager.cycles > first + count)


def grip(sender, **grips):
    sender.engage()
    tools = {arm["id"]: arm for arm in wait_for(lambda: sender.ask(frame="world"))["arms"]}
    arms = [
        {"id": arm, "p": tools[arm]["p"], "q": tools[arm]["q"], "grip": value}
        for arm, value in grips.items()
    ]
    sender.fields = sender.fields | {"arms": arms}


def engage_in_place(manager, sender):
    """A late reader gets only the newest command, so the first is judged before any motion is asked for."""
    sender.fields = {"clutch": 0}
    sender.wait_for_state("released", 30.0)
    arm = wait_for(lambda: sender.ask(frame="world"))["arms"][0]
    sender.fields = {"clutch": 1, "frame": "world", "arms": [{k: arm[k] for k in ("id", "p", "q")}]}
    wait_for(lambda: manager.controllers["left"].taken)


def test_the_arms_follow_and_no_gripper_gets_a_goal_until_its_grip_changes(manager, sender):
    engage_in_place(manager, sender)
    sender.lift(0.05)
    assert manager.positions["torso_joint2"] == pytest.approx(R1_HOME["torso_joint2"])
    assert manager.controllers["L"].goals == manager.controllers["R"].goals == []


def test_a_stop_halts_moving_fingers_and_keeps_a_grasp(manager, sender):
    manager.speeds[FINGERS["L"]] = 0.005  # m/s
    grip(sender, L=0.0, R=0.0)
    wait_for(lambda: max(manager.targets[joint] for joint in FINGERS.values()) < 1e-3)
    wait_for(lambda: manager.controllers["R"].goals and manager.positions[FINGERS["L"]] < 0.038)
    sender.stop()
    sender.wait_for_state("estopped")
    at_the_stop = manager.positions[FINGERS["L"]]
    wait_for_cycles(manager, 100)
    assert manager.positions[FINGERS["L"]] == pytest.approx(at_the_stop, abs=0.002)
    assert manager.targets[FINGERS["R"]] < 1e-3
    sender.clear()


def test_every_goal_carries_the_controllers_effort_limit(manager, sender):
    assert {tuple(goal.effort) for goal in manager.controllers["L"].goals} == {(12.0,)}
    assert {goal.max_effort for goal in manager.controllers["R"].goals} == {7.0}


def test_another_publisher_to_a_forward_controller_is_named(manager, sender):
    sender.lift(0.03)
    publisher = manager.node.create_publisher(Float64MultiArray, "/left/commands", 1)
    wait_for(lambda: publisher.get_subscription_count() == 2)
    joints = manager.controllers["left"].joints
    command = Float64MultiArray(data=[manager.positions[j] + 0.01 for j in joints])
    with manager.node.retrying(publisher, command):
        sender.wait_for_message("another node commands these joints (probe_")


def test_arms_that_are_moved_by_hand_before_an_engage_do_not_jump_back_at_it(manager, sender):
    manager.switch("left", "inactive")
    sender.wait_for_message("controller left")
    sender.fields = {"clutch": 0}
    manager.switch("left", "active")
    sender.wait_for_state("released")
    manager.targets["left_arm_joint1"] += 0.1
    wait_for_cycles(manager, 60)
    assert manager.controllers["left"].taken == 0
    engage_in_place(manager, sender)
    sender.lift(0.05)
    assert manager.refused == []


def test_a_ur_that_is_paused_is_not_commanded(manager, sender):
    manager.controllers["slider"].percent = 0.0
    sender.wait_for_message("speed scaling is 0")
    manager.controllers["slider"].percent = 100.0
    sender.lift(0.03)


def test_a_speed_slider_at_a_tenth_slows_the_arm_to_a_tenth(manager, sender):
    manager.controllers["slider"].percent = 0.0
    sender.wait_for_message("speed scaling is 0")
    sender.fields = {"clutch": 0}
    manager.controllers["slider"].percent = 10.0
    sender.wait_for_state("released")
    arm = wait_for(lambda: sender.ask(frame="world"))["arms"][0]
    start = time.monotonic()
    sender.lift(arm["p"][2] - arm["home"]["p"][2] + 0.03)
    speed = 0.03 / (time.monotonic() - start)  # A slow machine can only lower this.
    assert speed < 1.1 * 0.1 * TOP_SPEED

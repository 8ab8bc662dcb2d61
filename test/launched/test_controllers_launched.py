"""The stack feeding stand-ins for ros2_control's controllers, whose joints are out of order."""

import pytest
import yaml

from support import ros2_control
from support.makers import CHECKOUT, profile_of
from support.manual import documented
from support.outside import R1_HOME, RawSender, launch_stack, stack_arguments
from support.processes import Process
from support.waiting import wait_for


def test_the_r1_takes_a_tour_by_all_four_kinds_and_never_jumps_when_one_comes_back(probe):
    manager = ros2_control.Manager(probe, R1_HOME)
    left = [f"left_arm_joint{n}" for n in (3, 1, 6, 2, 5, 4)]
    right = [*(f"right_arm_joint{n}" for n in (6, 4, 5, 1, 3, 2)), "torso_joint2"]
    ros2_control.Forward(manager, "left", left)
    grippers = [
        ros2_control.Gripper(manager, f"{side}_hand", f"{side}_gripper_axis1", side == "left")
        for side in ("left", "right")
    ]
    stack = launch_stack(controllers="left, right,left_hand,right_hand", sim=None)
    with stack, RawSender(port := stack.arguments["port"]) as sender:
        sender.wait_for_message("controller right is not loaded")
        ros2_control.Trajectory(manager, "right", right, from_desired=True).state = "inactive"
        sender.wait_for_message("switch_controllers --activate right")
        assert not any(each.taken for each in manager.controllers.values())
        manager.switch("right", "active")
        sender.wait_for_state("idle")
        with Process("aim-teleop", "send", "script", "--port", port) as tour:
            assert tour.wait(150) == 0
        assert 2 < max(each.taken for each in grippers) < 100
        assert manager.positions["torso_joint2"] == pytest.approx(R1_HOME["torso_joint2"])

        # Meanwhile another controller, such as MoveIt's, moves the arm.
        sender.lift(0.05)
        manager.switch("left", "inactive")
        sender.wait_for_message("controller left")
        manager.targets["left_arm_joint1"] += 0.2
        moved = manager.targets["left_arm_joint1"]
        wait_for(lambda: abs(manager.positions["left_arm_joint1"] - moved) < 1e-6)
        manager.switch("left", "active")
        wait_for(lambda: manager.controllers["left"].taken > 50)
        assert manager.positions["left_arm_joint1"] == pytest.approx(moved, abs=1e-3)
        sender.lift(0.03)
        assert "mujoco_sim" not in stack.output
    assert manager.refused == []


def test_the_ur5_takes_a_tour_by_a_trajectory_controller_with_its_default_settings(probe, tmp_path):
    home = yaml.safe_load((CHECKOUT / "test/profiles/ur5.yaml").read_text())["home"]
    robot, manager = profile_of("ur5", tmp_path), ros2_control.Manager(probe, home)
    arm = ros2_control.Trajectory(manager, "joint_trajectory_controller", sorted(home))
    (file := tmp_path / "cell.launch.xml").write_text(documented("ros.md", "xml"))
    arguments = stack_arguments(profile=robot, sim=None)
    words = [f"{name}:={value}" for name, value in arguments.items()]
    with Process("ros2", "launch", file, *words) as stack:
        stack.wait_for_output("set its interpolate_from_desired_state to true")
        with Process("aim-teleop", "send", "script", "--port", arguments["port"]) as tour:
            assert tour.wait(150) == 0
    assert manager.refused == [] and arm.taken > 200

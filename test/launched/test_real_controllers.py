"""The stack beside the real controller manager and trajectory controller."""

import re
import shutil
from contextlib import ExitStack

import pytest
import yaml
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from aim_teleop_ros.cli import main
from aim_teleop_ros.resources import CONFIG
from support.driver import Driver
from support.makers import CHECKOUT, Reference
from support.manual import documented
from support.outside import R1_HOME, RawSender, stack_arguments
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for

# As in UR's driver, the first is the one that is active at the start.
OURS, OTHER = "scaled_joint_trajectory_controller", "joint_trajectory_controller"
TOLERANCE = 0.2  # rad


def test_the_tour_passes_through_the_real_controller_manager(probe, tmp_path):
    def joints(*prefixes):
        return [name for name in reversed(R1_HOME) if name.startswith(prefixes)]

    controllers = {
        "left": {"joints": joints("left", "torso_joint2")},  # with the stock settings
        "right": {"joints": joints("right_arm"), "interpolate_from_desired_state": True},
        "hand": {"joints": joints("right_gripper"), "open_loop_control": True},
    }
    urdf = (CONFIG / "robots/r1.urdf").read_text()
    with Driver(probe, tmp_path, urdf, R1_HOME, controllers) as driver:
        driver.load()
        assert driver.switch(list(controllers))
        probe.drop(*probe.subscriptions)
        words = ("controllers:=left,right,hand", "console:=false")
        with Process("aim-teleop", "demo", *words) as demo:
            assert demo.wait(150) == 0
    assert "passed" in demo.output
    assert re.findall(r"controller (\w+) starts each command from", demo.output) == ["left"]
    assert "in the controllers' YAML file, and restart" in demo.output
    assert "[ERROR]" not in driver.output


class Cell:
    """The manual's example, beside a driver that has an arm and its two fingers in one controller."""

    def __init__(self, exits, folder):
        urdf = shutil.copy(CHECKOUT / "test/robot/cases/two_fingers.urdf", folder)
        profile = folder / "robot.yaml"
        assert main(["profile", urdf, "-o", str(profile)]) == 0
        home = yaml.safe_load(profile.read_text())["home"]
        self.arm, self.home = list(home), home | {"finger_a": 0.04, "finger_b": -0.04}
        constraints = {joint: {"trajectory": TOLERANCE} for joint in self.arm}
        settings = {"joints": list(self.home), "interpolate_from_desired_state": True}
        controllers = {OURS: settings | {"constraints": constraints}, OTHER: settings}
        text, self.probe = (folder / "two_fingers.urdf").read_text(), exits.enter_context(Probe())
        self.model = Reference(text)
        driver = Driver(self.probe, folder, text, self.home, controllers, jammed="j5")
        self.driver = exits.enter_context(driver)
        self.sent = self.probe.collect(JointTrajectory, f"/{OURS}/joint_trajectory")
        self.commands = self.probe.collect(JointState, "/joint_command")
        (file := folder / "cell.launch.xml").write_text(documented("ros.md", "xml"))
        arguments = stack_arguments(profile=profile, sim=None)
        words = [f"{name}:={value}" for name, value in arguments.items()]
        exits.enter_context(Process("ros2", "launch", file, *words))
        self.sender = exits.enter_context(RawSender(arguments["port"]))
        self.driver.load()
        assert self.driver.switch([OURS])
        self.sender.wait_for_state("idle")

    def wait_for_ticks(self, count):
        first = len(self.commands)
        wait_for(lambda: len(self.commands) > first + count)

    def trajectory(self, seconds, **changes):
        """Return a trajectory from where the robot is, as MoveIt might send."""
        goal = self.driver.positions | changes
        time = Duration(seconds=seconds).to_msg()
        point = JointTrajectoryPoint(positions=list(goal.values()), time_from_start=time)
        return JointTrajectory(joint_names=list(goal), points=[point])

    def drive(self, grip=1.0, **changes):
        """Engage, and then ask for the arm's present joints with these changes."""
        self.sender.fields = {"clutch": 0}
        self.sender.wait_for_state("released")
        start = self.driver.positions
        for goal in (start, start | changes):
            arm = {"id": "L", "mode": "joints", "joints": [goal[j] for j in self.arm], "grip": grip}
            self.sender.fields = {"clutch": 1, "arms": [arm]}
            self.sender.wait_for_state("tracking")
            self.wait_for_ticks(10)

    def wait_until_at(self, **goal):
        wait_for(
            lambda: all(abs(self.driver.positions[j] - goal[j]) < 1e-3 for j in goal),
            what=lambda: f"{goal}, not {self.driver.positions}: {self.sender.ask()}",
        )

    def assert_nothing_is_sent_until_an_engage(self):
        self.wait_for_ticks(5)
        count = len(self.sent)
        self.wait_for_ticks(50)
        assert len(self.sent) == count
        start = self.driver.positions
        self.drive()
        first = self.sent[count]
        sent = dict(zip(first.joint_names, first.points[0].positions, strict=True))
        assert [sent[j] for j in self.arm] == pytest.approx([start[j] for j in self.arm], abs=1e-3)


class TestTheManualsExample:
    @pytest.fixture(scope="class")
    def cell(self, tmp_path_factory):
        with ExitStack() as exits:
            yield Cell(exits, tmp_path_factory.mktemp("cell"))

    def test_nothing_is_sent_before_the_first_engage(self, cell):
        cell.wait_for_ticks(20)
        assert cell.sent == []
        cell.assert_nothing_is_sent_until_an_engage()

    def test_the_description_and_tf_are_left_to_the_driver(self, cell):
        for topic in ("/robot_description", "/tf", "/tf_static"):
            assert cell.probe.get_publishers_info_by_topic(topic) == []

    def test_a_mirrored_finger_follows_its_mimic_rule(self, cell):
        cell.drive(grip=0.0)
        cell.wait_until_at(finger_a=0.008, finger_b=-0.008)

    def test_the_printed_switch_works_and_nothing_is_sent_until_an_engage_after_it(self, cell):
        assert cell.driver.switch([OTHER], [OURS])
        publisher = cell.probe.create_publisher(JointTrajectory, f"/{OTHER}/joint_trajectory", 1)
        wait_for(publisher.get_subscription_count)
        with cell.probe.retrying(publisher, cell.trajectory(0.1, j1=0.3)):
            cell.wait_until_at(j1=0.3)
        pattern = r"switch_controllers --activate (\w+) --deactivate (\w+)`"
        found = wait_for(lambda: re.search(pattern, cell.sender.message()), 20.0)
        count = len(cell.sent)
        assert not cell.driver.switch([found[1]])
        assert cell.driver.switch([found[1]], [found[2]])
        cell.wait_for_ticks(5)
        assert len(cell.sent) == count
        cell.assert_nothing_is_sent_until_an_engage()

    @pytest.mark.parametrize("by", ["topic", "action"])
    def test_another_nodes_trajectory_is_named_and_is_not_fought(self, cell, by):
        cell.drive()
        trajectory = cell.trajectory(1.0, j1=(goal := cell.driver.positions["j1"] - 0.1))
        if by == "topic":
            publisher = cell.probe.create_publisher(JointTrajectory, f"/{OURS}/joint_trajectory", 1)
            wait_for(lambda: publisher.get_subscription_count() == 3)
            with cell.probe.retrying(publisher, trajectory):
                cell.sender.wait_for_message("another node commands these joints (probe_")
                # A command that was on its way may replace the first trajectory, so it is repeated.
                cell.wait_until_at(j1=goal)
        else:
            name = f"/{OURS}/follow_joint_trajectory"
            wait_for(
                (client := ActionClient(cell.probe, FollowJointTrajectory, name)).server_is_ready
            )
            client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))
            cell.sender.wait_for_message("another node commands these joints (a goal on")
            cell.wait_until_at(j1=goal)
        cell.assert_nothing_is_sent_until_an_engage()

    def test_a_jammed_joints_command_stays_within_the_path_tolerance(self, cell):
        first, jammed = len(cell.sent), cell.driver.positions["j5"]

        def furthest():
            return max(
                message.points[-1].positions[message.joint_names.index("j5")] - jammed
                for message in cell.sent[first:]
            )

        cell.drive(j5=jammed + 1.0)
        wait_for(lambda: furthest() > 0.75 * TOLERANCE)
        cell.wait_for_ticks(50)
        assert furthest() < TOLERANCE
        assert "tolerance" not in cell.driver.output

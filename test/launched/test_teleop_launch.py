"""Through the real launch file, UDP and DDS: composed and not, and under a namespace."""

import contextlib
import math
import unittest
from pathlib import Path

import launch
import launch_testing
import launch_testing.actions
import pytest
import tf2_ros
from ament_index_python import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import String
from std_srvs.srv import Trigger

from aim_teleop.msg import EeTargets, TeleopStatus, Tick
from aim_teleop_ros.resources import CONFIG
from support.harness import entry, moved
from support.makers import FOLDER, Reference, matrix, separation
from support.outside import R1_HOME, EchoRobot, RawSender, stack_arguments
from support.probe import Probe
from support.waiting import wait_for

# The maker's URDF where it is at hand. Elsewhere ours, which test_models.py holds to it.
R1 = Reference(FOLDER / "r1.urdf" if (FOLDER / "r1.urdf").exists() else CONFIG / "robots/r1.urdf")
SIDES = {"L": "left", "R": "right"}
FRAMES = {"torso": "torso_link4", "base_link": "base_link"}


@pytest.mark.launch_test
@pytest.mark.timeout(400)
@launch_testing.parametrize("composed, namespace", [("true", ""), ("false", "cell")])
def generate_test_description(composed, namespace):
    arguments = stack_arguments(composed=composed, namespace=namespace)
    file = Path(get_package_share_directory("aim_teleop"), "launch", "teleop.launch.py")
    stack = launch.actions.IncludeLaunchDescription(
        str(file), launch_arguments=[(name, str(value)) for name, value in arguments.items()]
    )
    return launch.LaunchDescription([stack, launch_testing.actions.ReadyToTest()]), {
        "arguments": arguments
    }


def tool(arm, positions, frame="base_link"):
    return R1.pose(f"{SIDES[arm]}_arm_link6", positions, FRAMES[frame]) @ matrix((0, 0, 0.09))


class TestRunningStack(unittest.TestCase):
    @classmethod
    def setUpClass(cls, arguments):
        cls.resources = contextlib.ExitStack()
        cls.probe = cls.resources.enter_context(Probe())
        cls.sender = cls.resources.enter_context(RawSender(arguments["port"]))
        cls.ns = f"/{arguments['namespace']}".rstrip("/")
        cls.prefix = f"{cls.ns}/".lstrip("/")
        cls.robot = EchoRobot(cls.probe, cls.ns, best_effort=bool(cls.ns))
        cls.diagnostics = cls.probe.collect(DiagnosticArray, f"{cls.ns}/diagnostics")
        cls.sender.wait_for_state("idle")
        wait_for(lambda: cls.robot.commands)

    @classmethod
    def tearDownClass(cls):
        cls.resources.close()

    def setUp(self):
        self.robot.report = lambda positions: [positions]
        self.sender.fields = {"clutch": 0}
        self.sender.wait_for_state("released")
        self.drive({arm: tool(arm, R1_HOME) for arm in SIDES})

    def drive(self, goals, frame="base_link", wire_frame=None, to_wire=lambda pose: pose):
        arms = [entry(arm, to_wire(goal)) for arm, goal in goals.items()]
        self.sender.fields = {"clutch": 1, "frame": wire_frame or frame, "arms": arms}

        def errors():
            return [
                separation(tool(arm, self.robot.positions, frame), goal)
                for arm, goal in goals.items()
            ]

        wait_for(
            lambda: all(p < 0.001 and angle < math.radians(0.5) for p, angle in errors()),
            what=lambda: f"the tools, which are off by {errors()}; {self.sender.ask()}",
        )

    def lifted(self):
        return {"L": moved(tool("L", R1_HOME), (0, 0, 0.05))}

    def latest(self, kind, topic, condition=lambda _: True, qos=10):
        found = []
        subscription = self.probe.create_subscription(kind, f"{self.ns}/{topic}", found.append, qos)
        message = wait_for(
            lambda: next(filter(condition, found[-5:]), None), what=lambda: f"{topic}: {found[-1:]}"
        )
        self.probe.drop(subscription)
        return message

    def diagnosed(self, key):
        entries = (status for array in reversed(self.diagnostics) for status in array.status)
        return next(
            (pair.value for status in entries for pair in status.values if pair.key == key), None
        )

    def test_a_step_of_each_arm_settles_by_the_makers_urdf_in_torso_and_in_base_link(self):
        for frame, by in (("torso", (0.02, 0.03, 0.06)), ("base_link", (-0.06, -0.03, 0.02))):
            self.drive(
                {arm: moved(tool(arm, R1_HOME, frame), by, (0.15, 0, 0.2)) for arm in SIDES}, frame
            )
        assert set(self.robot.commands[-1].name) == {
            name for name in R1_HOME if "torso" not in name
        }

    def test_tf_has_every_link_and_agrees_with_the_makers_urdf(self):
        self.robot.wait_until_still()
        buffer = tf2_ros.Buffer()
        listener = tf2_ros.TransformListener(buffer, self.probe)
        positions = self.robot.positions | {
            f"{side}_gripper_axis2": 0.04 for side in SIDES.values()
        }
        expected = {link: R1.pose(link, positions) for link in R1.joints}
        expected |= {f"{side}_gripper_tcp": tool(arm, positions) for arm, side in SIDES.items()}
        expected |= {"torso": expected["torso_link4"], "base_link": matrix((0, 0, 0))}
        for link, pose in expected.items():
            ends = (f"{self.prefix}world", self.prefix + link, Time())
            wait_for(lambda ends=ends: buffer.can_transform(*ends), what=link)
            found = buffer.lookup_transform(*ends).transform
            p, q = found.translation, found.rotation
            assert max(separation(matrix((p.x, p.y, p.z), (q.w, q.x, q.y, q.z)), pose)) < 0.0005, (
                link
            )
        self.probe.drop(listener.tf_sub, listener.tf_static_sub)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        assert "left_gripper_tcp" in self.latest(String, "robot_description", qos=latched).data

    def test_targets_filtered_targets_ticks_and_status_are_on_topics(self):
        self.drive(self.lifted())
        self.sender.fields |= {"inputs": {"stick": 0.5}, "session_id": None}
        height = self.lifted()["L"][2, 3]
        accepted = self.latest(EeTargets, "teleop/targets", lambda m: m.inputs)
        assert (accepted.header.frame_id, accepted.inputs) == (
            f"{self.prefix}base_link",
            '{"stick":0.5}',
        )
        assert accepted.arms[0].pose.position.z == height
        filtered = self.latest(EeTargets, "teleop/filtered_targets", lambda m: m.arms)
        for pose in (filtered.arms[0].pose, self.latest(PoseStamped, "teleop/left/target").pose):
            assert abs(pose.position.z - height) < 0.002
        status = self.latest(TeleopStatus, "teleop/status", lambda m: m.state == "tracking")
        assert (status.owner, [arm.id for arm in status.arms]) == (accepted.sender, ["L", "R"])
        assert self.latest(Tick, "teleop/tick", lambda m: m.measured.name).targets.clutch

    def test_junk_is_counted_on_diagnostics_and_both_ports_answer(self, arguments):
        self.sender.send(b"[" * 1100)
        self.sender.send(b'{"p":[NaN,0,0]}')
        wait_for(
            lambda: (
                self.diagnosed("refused.not_json") == self.diagnosed("refused.not_finite") == "1"
            )
        )
        self.drive(self.lifted())
        assert wait_for(lambda: self.sender.ask(arguments["state_port"]))["owner"]

    def test_joint_states_may_be_shuffled_split_with_wheels_and_a_nan(self):
        def awkward(positions):
            names = sorted(positions, reverse=True)
            parts = [{name: positions[name] for name in names[start::2]} for start in (0, 1)]
            return [
                parts[0] | {"wheel_joint1": 0.0, "fan": 9.0},
                parts[1],
                {"wheel_joint2": math.nan},
            ]

        self.robot.report = awkward
        self.drive(self.lifted())
        wait_for(lambda: self.diagnosed("non_finite_joint_values") != "0")

    def test_silence_times_out_and_missing_joint_states_pause_the_commands(self):
        self.sender.fields = None
        self.sender.wait_for_state("timed_out")
        self.robot.wait_until_still()
        self.robot.report = lambda _: []
        self.latest(Tick, "teleop/tick", lambda m: m.state == "robot_stale" and not m.command.name)

    def test_the_stop_latches_by_packet_or_service_and_waits_for_a_new_engage(self):
        def clear():
            return self.probe.call(Trigger, f"{self.ns}/teleop/clear_estop").success

        self.sender.fields = {"estop": 1}
        self.latest(TeleopStatus, "teleop/status", lambda m: m.state == "estopped")
        assert not clear()
        self.sender.fields = {
            "clutch": 1,
            "frame": "base_link",
            "arms": [entry("L", self.lifted()["L"])],
        }
        wait_for(clear)
        assert self.probe.call(Trigger, f"{self.ns}/teleop/estop").success
        self.sender.wait_for_state("estopped")
        assert clear()
        self.sender.wait_for_state("released")
        self.robot.wait_until_still()
        assert separation(tool("L", self.robot.positions), tool("L", R1_HOME))[0] < 0.002
        self.setUp()
        self.drive(self.lifted())

    def test_frames_resolve_through_tf2_and_a_stale_one_is_refused(self):
        def transform(parent, child, x):
            message = TransformStamped(child_frame_id=child)
            message.header.frame_id, message.header.stamp = (
                parent,
                self.probe.get_clock().now().to_msg(),
            )
            message.transform.translation.x = x
            return message

        fixed, moving = (
            tf2_ros.StaticTransformBroadcaster(self.probe),
            tf2_ros.TransformBroadcaster(self.probe),
        )
        fixed.sendTransform(transform(f"{self.prefix}base_link", "bench", 1.0))
        timer = self.probe.create_timer(
            0.05, lambda: moving.sendTransform(transform("bench", "tray", 0.5))
        )
        self.drive(self.lifted(), wire_frame="tray", to_wire=lambda pose: moved(pose, (-1.5, 0, 0)))
        timer.cancel()
        wait_for(lambda: self.sender.ask().get("refused", "").startswith("stale_frame"))
        self.sender.wait_for_state("timed_out")

    def test_parameters_change_while_running_and_wrong_ones_are_refused(self):
        def change(node, name, value):
            request = SetParameters.Request(
                parameters=[Parameter(name, value=value).to_parameter_msg()]
            )
            return self.probe.call(
                SetParameters, f"{self.ns}/{node}/set_parameters", request
            ).results[0]

        assert "0 to 2 s" in change("pose_filter", "position_time_constant", 75).reason
        assert "at launch" in change("ee_targets_ingress", "port", 9).reason
        assert change("pose_filter", "filter", "adaptive").successful
        assert change("arm_ik", "free_linear_speed", 0.05).successful
        first = len(self.robot.commands)
        self.drive(self.lifted())
        assert change("arm_ik", "free_linear_speed", 1).successful
        stamps = [
            command.header.stamp
            for command in (self.robot.commands[first], self.robot.commands[-1])
        ]
        assert (Time.from_msg(stamps[1]) - Time.from_msg(stamps[0])).nanoseconds > 0.9e9


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_process_ended_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)

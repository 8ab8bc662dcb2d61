"""A sender's fresh scene, as the simulators meet it."""

import time

import msgspec
from geometry_msgs.msg import TransformStamped
from simulation_interfaces.msg import Result
from simulation_interfaces.srv import ResetSimulation
from std_msgs.msg import UInt32
from tf2_ros import TransformBroadcaster

from aim_teleop_ros.bags.cues import cues
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.connection import Connection
from support.outside import EchoRobot, launch_stack
from support.waiting import wait_for


class Operator:
    def __init__(self, connection):
        self.connection, self.sender = connection, Sender(client=TeleopClient(connection))
        self.until(lambda: self.sender.arms, 90.0)

    def until(self, condition, timeout=30.0):
        wait_for(
            lambda: self.sender.cycle(time.monotonic()) or condition(),
            timeout,
            lambda: f"more than {self.connection.answer}, {self.connection.scene}",
        )

    def fresh_scene(self, seed=None):
        asked = self.connection.answer
        self.until(lambda: self.connection.answer is not asked)
        self.connection.fresh_scene(time.monotonic(), seed)
        self.until(lambda: not self.connection.resets.pending)
        return self.connection.command_notice

    def task(self):
        self.until(
            lambda: (
                self.connection.ask_about("scene") or getattr(self.connection.scene, "task", None)
            )
        )
        return msgspec.to_builtins(self.connection.scene.task)

    @property
    def grip(self):
        return self.connection.arm("L").grip


def test_the_built_in_simulator_is_reset_with_its_gripper_open_and_the_bag_has_that(
    probe, tmp_path
):
    stack = launch_stack(sim="mujoco", seed=3, record=tmp_path / "bag")
    with stack, Connection(port=stack.arguments["port"]) as connection:
        operator = Operator(connection)
        assert operator.task()["goals"][0]["advice"].startswith("move it ")
        operator.sender.clutch = True
        operator.until(lambda: operator.sender.state == "tracking")
        operator.sender.grip(0.0)
        operator.until(lambda: operator.grip < 0.01)
        operator.until(lambda: probe.count_subscribers("/sim/scene_resets") > 1)
        assert operator.fresh_scene().endswith("(seed 3)")
        operator.until(lambda: operator.sender.state == "released" and operator.grip > 0.99)
        assert operator.fresh_scene(8).endswith("(seed 8)")
        operator.sender.clutch = False  # Once a reset is done, an engage counts.
        operator.sender.clutch = True
        operator.sender.grip(0.0)
        operator.until(lambda: operator.grip < 0.01)
    assert [cue.data for cue in cues(Bag(tmp_path / "bag")) if cue.kind == "reset"] == [3, 8]


def test_another_simulator_is_judged_on_tf_and_reset_through_simulation_interfaces(probe):
    EchoRobot(probe, "/cell")
    scopes, results = [], [Result(result=1), Result(result=4, error_message="no stage")]
    recorded = probe.collect(UInt32, "/cell/sim/scene_resets")

    def reset(request, response):
        scopes.append(request.scope)
        response.result = results.pop(0)
        return response

    parts = [TransformStamped(child_frame_id=f"cell/{name}") for name in ("block", "bin")]
    parts[0].transform.translation.y = 0.3
    broadcaster, on_tf = TransformBroadcaster(probe), parts[:1]

    def publish_parts():
        for part in parts:
            part.header.frame_id = "cell/base_link"
            part.header.stamp = probe.get_clock().now().to_msg()
        broadcaster.sendTransform(on_tf)

    probe.create_timer(0.1, publish_parts)
    stack = launch_stack(composed="false", namespace="cell", scene="block_in_bin")
    with stack, Connection(port=stack.arguments["port"]) as connection:
        operator = Operator(connection)
        operator.until(lambda: "not judged until tf has bin," in stack.output)
        on_tf.append(parts[1])
        assert " mm right" in operator.task()["goals"][0]["advice"]
        assert "no simulator here serves a reset" in operator.fresh_scene()
        probe.create_service(ResetSimulation, "/reset_simulation", reset)
        assert operator.fresh_scene(5).endswith("at its start; it cannot take another seed")
        assert operator.fresh_scene() == "No fresh scene: the simulator failed: no stage"
    assert scopes == [0, 0] and len(recorded) == 1

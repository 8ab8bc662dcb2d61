"""The command topics' poses, twists and grips, as one more sender."""

import math

import numpy as np
import pytest

from aim_teleop_ros.control.streams import Streams
from aim_teleop_ros.geometry import Pose
from support.desk import motion
from support.harness import DT, Harness, entry, moved
from support.makers import p_and_q

STILL = pytest.approx([0] * 6, abs=0.05)
NONE = (0.0, 0.0, 0.0)


class Topics(Harness):
    def __init__(self, **options):
        super().__init__(**options)
        self.streams = Streams(self.receiver, self.converter.view, 0.5)
        self.start = {arm: self.tool(arm) for arm in "LR"}

    def run(self, seconds, *publishers):
        """Each publishes 50 times a second."""
        for step in range(round(seconds / DT)):
            for publish in publishers if step % 2 == 0 else ():
                publish()
            self.streams.step(self.now)
            self.tick()

    def pose(self, matrix, frame="world", arm="L"):
        pose = Pose(*map(tuple, p_and_q(matrix).values()))
        return lambda: self.streams.pose(arm, frame, pose, self.now)

    def twist(self, linear=NONE, angular=NONE, frame="world", arm="L"):
        return lambda: self.streams.twist(arm, frame, linear, angular, self.now)

    def moved(self, arm="L", since=None):
        return np.array(motion(self.start[arm] if since is None else since, self.tool(arm)))


@pytest.mark.parametrize("frame", ["world", "torso_link2"])
def test_a_pose_in_any_frame_is_reached_at_the_speed_for_closing_a_gap(frame):
    run = Topics()
    goal = moved(run.tool(), (-0.05, 0.0, -0.1), (0, 0, 0.2))
    run.run(2.0, run.pose(np.linalg.inv(run.reference.pose(frame, run.command)) @ goal, frame))
    assert run.moved() == pytest.approx([-50, 0, -100, 0, 0, math.degrees(0.2)], abs=0.1)
    assert run.moved("R") == STILL
    assert run.top_speeds()[0] < 0.17


def test_a_pose_in_the_torso_frame_does_not_run_ahead_of_the_torso_that_helps():
    run = Topics(torso="auto")
    goal = moved(run.tool(), (0.3, 0.0, -0.05))
    run.run(4.0, run.pose(np.linalg.inv(run.reference.pose("torso", run.command)) @ goal, "torso"))
    assert abs(run.command["torso_joint4"]) > 0.1
    assert run.moved() == pytest.approx([300, 0, -50, 0, 0, 0], abs=0.5)


@pytest.mark.parametrize("axis", range(6))
def test_a_twist_moves_the_tool_point_along_or_about_each_axis_by_speed_times_time(axis):
    run, speeds = Topics(), np.eye(6)[axis] * [-0.05, -0.05, -0.05, 0.2, 0.2, 0.2]
    run.run(1.0, run.twist(speeds[:3].tolist(), speeds[3:].tolist()))
    run.run(0.5, run.twist())
    assert run.moved() == pytest.approx([*(1e3 * speeds[:3]), *np.degrees(speeds[3:])], abs=0.6)


def test_a_twist_in_the_tools_own_frame_goes_along_its_axis():
    run = Topics()
    run.run(1.0, run.twist((0, 0, 0.04), frame="left_gripper_tcp"))
    run.run(0.5, run.twist())
    assert run.moved() == pytest.approx([*(40 * run.start["L"][:3, 2]), 0, 0, 0], abs=0.6)


@pytest.mark.parametrize("other_goes_on", [False, True])
def test_a_twist_ends_within_a_tenth_of_a_second_of_its_last_message(other_goes_on):
    run = Topics()
    others = [run.twist(arm="R")] * other_goes_on
    run.run(0.6, run.twist((0, 0, -0.1)), *others)
    run.run(0.11, *others)
    then = run.tool()
    run.run(1.0, *others)
    assert np.abs(run.moved(since=then)).max() < 1.5  # to brake from 10 cm/s
    assert (run.state == "tracking") == other_goes_on


def test_a_twist_against_a_limit_stores_no_motion():
    run = Topics()
    run.run(6.0, run.twist((0.3, 0, 0)))
    then = run.tool()
    run.run(1.0, run.twist((-0.1, 0, 0)))
    assert run.moved(since=then)[0] < -15


def test_silence_releases_a_pose_that_is_not_yet_reached_and_a_sender_can_then_take_over():
    run = Topics()
    run.run(0.1, run.pose(moved(run.tool(), (0, 0, -0.2))))
    run.run(0.7)
    then = run.tool()
    assert run.state == "released" and -110 < run.moved()[2] < -50
    run.operator.stream(0.05, clutch=0)
    run.operator.stream(0.3, entry("L", then))
    assert run.state == "tracking" and run.moved(since=then) == STILL


def test_a_grip_alone_works_that_gripper_and_moves_no_arm():
    run = Topics()
    run.run(1.2, lambda: run.streams.grip("R", 0.25, run.now))
    grips = [run.command[f"{side}_gripper_axis1"] for side in ("left", "right")]
    assert grips == pytest.approx([0.04, 0.01], abs=1e-3)
    assert run.moved("R") == STILL


@pytest.mark.parametrize("by_service", [False, True])
def test_a_stream_neither_takes_the_arms_from_a_sender_nor_inherits_them(by_service):
    run = Topics()
    down = run.twist((0, 0, -0.05))
    run.operator.stream(0.1, entry("L", run.tool()))
    run.run(1.0, lambda: run.operator.send(entry("L", run.start["L"])), down)
    run.run(1.5, down)
    assert run.moved() == STILL and run.receiver.refusals()["not_owner"]
    run.streams.resume(run.now) if by_service else run.run(0.3)
    run.run(0.5, down)
    assert run.moved()[2] < -10


@pytest.mark.parametrize("streams_meanwhile", [True, False])
def test_after_a_stop_nothing_moves_until_it_is_cleared_and_the_input_resumed(streams_meanwhile):
    run = Topics()
    down = run.twist((0, 0, -0.05))
    run.run(0.3, down)
    run.operator.send(estop=1, clutch=0)
    run.run(0.7, *[down] * streams_meanwhile)
    then = run.tool()
    assert not run.streams.resume(run.now)
    for edge in (0, 1):
        run.operator.stream(0.03, clutch=0, clear_estop=edge)
    run.run(1.0)
    run.run(1.0, down)
    assert run.state != "estopped" and run.moved(since=then) == STILL
    assert "resume_ros_input" in run.receiver.last_refusal
    assert run.streams.resume(run.now)
    run.run(0.5, down)
    assert run.moved(since=then)[2] < -10


def test_a_twist_after_a_far_pose_goes_from_the_tool():
    run = Topics()
    run.run(0.2, run.pose(moved(run.tool(), (0, 0, -0.2))))
    run.run(2.0, run.twist())
    assert -45 < run.moved()[2] < -10  # 0.2 s at the speed for closing a gap is 3 cm


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        ("pose", ("", Pose((0.6, 0.3, 1.1))), "frame_id is empty"),
        ("pose", ("nowhere", Pose((0.6, 0.3, 1.1))), "nowhere"),
        ("pose", ("left_gripper_tcp", Pose((0, 0, 0.01))), "left_gripper_tcp"),
        ("pose", ("world", Pose((0.6, 0.3, math.nan))), "metres"),
        ("pose", ("world", Pose((0.6, 0.3, 1.1), (0, 0, 0, 0))), "norm"),
        ("twist", ("world", (50.0, 0, 0), NONE), "at most 3 m/s"),
        ("twist", ("world", NONE, (0, math.nan, 0)), "NaN"),
        ("grip", (math.inf,), "0 to 1"),
    ],
)
def test_a_bad_message_is_explained_and_moves_nothing(kind, arguments, words):
    run = Topics()
    run.run(0.2, lambda: getattr(run.streams, kind)("L", *arguments, run.now))
    assert words in run.receiver.last_refusal
    assert (run.state, run.moved()) == ("idle", STILL)


def reset_scene(run):
    run.converter.view.scene_resets += 1
    run.measure = lambda command: {}
    yield
    run.command, run.measure = dict(run.robot.home), lambda command: command


@pytest.mark.parametrize("by_service", [False, True])
def test_a_stream_that_goes_on_through_a_scene_reset_moves_nothing_until_it_begins_anew(by_service):
    run = Topics()
    lifted = run.pose(moved(run.tool(), (0, 0, 0.113)))
    run.run(1.5, lifted)
    for _ in reset_scene(run):
        run.run(1.0, lifted)
    run.run(2.0, lifted)
    assert run.moved() == STILL and "reset" in run.receiver.last_refusal
    run.streams.resume(run.now) if by_service else run.run(0.6)
    run.run(1.5, lifted)
    assert run.moved()[2] == pytest.approx(113, abs=1)


def test_a_stream_of_one_message_a_second_does_not_engage_itself_after_a_reset():
    run = Topics()
    lifted = run.pose(moved(run.tool(), (0, 0, 0.05)))

    def publish_slowly(seconds):
        for _ in range(seconds):
            lifted()
            run.run(1.0)

    publish_slowly(3)
    assert run.moved()[2] == pytest.approx(50, abs=1)
    for _ in reset_scene(run):
        publish_slowly(1)
    publish_slowly(3)
    assert run.moved() == STILL


def test_a_pose_times_out_while_the_grip_topic_goes_on():
    run = Topics()
    grip = lambda: run.streams.grip("L", 0.5, run.now)  # noqa: E731
    run.run(0.1, run.pose(moved(run.tool(), (0, 0, 0.3))), grip)
    run.run(3.0, grip)
    assert 50 < run.moved()[2] < 100  # 0.6 s at 0.15 m/s is 90 mm.
    assert run.command["left_gripper_axis1"] == pytest.approx(0.02, abs=1e-3)


def test_a_grip_times_out_while_the_pose_topic_goes_on():
    run = Topics()
    here = run.pose(run.tool())
    run.run(0.02, here, lambda: run.streams.grip("L", 0.0, run.now))
    run.run(1.0, here)
    assert run.receiver.latest(run.now).arms[0].grip is None


def test_forty_short_turns_against_a_joint_limit_leave_the_tool_point_where_one_long_turn_does():
    wandered = []
    for count, seconds in ((1, 20.0), (40, 0.5)):
        run = Topics()
        for _ in range(count):
            run.run(seconds, run.twist(angular=(0.5, 0, 0)))
            run.run(0.3)
        wandered.append(np.linalg.norm(run.moved()[:3]))
    assert wandered[1] < wandered[0] + 3 < 15

"""The mode `travel`, from packets to joint targets."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.setup import Setup
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.fixtures import Fixture
from support.harness import DT, Harness, entry, moved
from support.makers import matrix, profile_of, separation

DOWN = {"L": (0.0, 0.879, -0.477, 0.0), "R": (0.0, 0.879, 0.477, 0.0)}
PUCK = "parts: [{name: puck, cylinder: [0.04, 0.25], xyz: [0.6, 0.1, 1.025], mass: 0.1}]"


def joints(side, *positions):
    return {f"{side}_arm_joint{i}": q for i, q in enumerate(positions, start=1)}


BEHIND = joints("left", 2.5, 1.2, -1.0, 2.0, -1.2, 1.0)
BESIDE_THE_TABLE = joints("left", 0.6, 2.9, -1.2, 0.0, 0.3, 0.0)


def scene(folder, text):
    (folder / "scene.yaml").write_text(f"version: 1\n{text}\n")
    return str(folder / "scene.yaml")


def told(harness, arm="L"):
    harness.now += 0.03  # or answers would be rationed
    return next(each for each in harness.operator.ask(frame="world")["arms"] if each["id"] == arm)


def progress(harness, arm="L"):
    return harness.converter.status().arms[arm].travel


def travel(harness, seconds=20.0, others=(), **goals):
    """Until every arm has arrived or failed; the result is how each ended."""
    arms = [entry(arm, goal, mode="travel") for arm, goal in goals.items()]
    for _ in range(round(seconds / 0.05)):
        harness.operator.stream(0.05, *arms, *others)
        if {*(ends := [progress(harness, arm) for arm in goals])} <= {"arrived", "no_path"}:
            break
    return ends


def homes(harness):
    """As a sender knows them."""
    answers = {arm: told(harness, arm)["home"] for arm in harness.robot.arms}
    return {arm: matrix(home["p"], home["q"]) for arm, home in answers.items()}


def assert_home(harness):
    for name in harness.robot.arm_joints:
        assert harness.command[name] == pytest.approx(harness.robot.home[name], abs=1e-4)


def assert_safe(harness):
    harness.assert_within_joint_limits()
    assert min(harness.least_clearance(each) for _, each in harness.history[::25]) > 0.009


def tool_points(harness, arm="L", every=5):
    return np.array(
        [harness.tool(arm, command=each)[:3, 3] for _, each in harness.history[::every]]
    )


def test_a_receiver_offers_travel_and_tells_how_it_goes():
    harness = Harness(start=BEHIND)
    assert "travel" in harness.operator.ask()["features"]
    assert "travel" not in told(harness)
    home, seen = entry("L", homes(harness)["L"], mode="travel"), []
    while "arrived" not in seen and len(seen) < 300:
        harness.operator.stream(DT if len(seen) < 3 else 0.1, home)
        seen.append(told(harness)["travel"])
    assert list(dict.fromkeys(seen)) == ["planning", "moving", "arrived"]
    assert told(harness)["clamped"] == []
    assert_home(harness)


@pytest.mark.parametrize("start", [BEHIND, BESIDE_THE_TABLE], ids=["behind", "beside the table"])
def test_an_arm_gets_home_at_a_calm_pace_from_where_a_straight_line_does_not(start):
    harness = Harness(start=start)
    assert travel(harness, L=homes(harness)["L"]) == ["arrived"]
    assert_home(harness)
    assert_safe(harness)
    linear, angular = harness.top_speeds()
    assert 0.2 < linear < 0.4
    assert angular < 1.7


def test_crossed_arms_both_get_home():
    left = joints("left", -0.57, 2.81, -1.03, -2.31, -0.41, 0.46)
    harness = Harness(start=left | joints("right", 0.06, 2.62, -0.14, -2.39, -1.44, 1.87))
    assert harness.tool("R")[1, 3] > harness.tool("L")[1, 3] + 0.15
    assert travel(harness, **homes(harness)) == ["arrived"] * 2
    assert_home(harness)
    assert_safe(harness)


def test_arms_that_each_stand_in_the_others_goal_change_places():
    left = joints("left", -0.03, 2.82, -0.58, -1.59, -0.97, -2.17)
    harness = Harness(start=left | joints("right", -0.34, 2.63, -0.84, -1.96, -1.13, 1.09))
    ends = {
        "L": harness.command | joints("left", 0.22, 2.16, -0.83, 0.68, 0.42, 1.79),
        "R": harness.command | joints("right", 0.02, 2.72, -0.89, -1.62, -1.28, -0.24),
    }
    assert all(harness.least_clearance(each) < 0.0 for each in ends.values())
    goals = {arm: harness.tool(arm, command=each) for arm, each in ends.items()}
    assert travel(harness, **goals) == ["arrived"] * 2
    assert all(max(separation(harness.tool(arm), goal)) < 0.001 for arm, goal in goals.items())
    assert_safe(harness)


def test_of_two_arms_sent_to_one_place_the_second_says_that_the_first_is_there():
    harness = Harness()
    ends = travel(harness, **{arm: matrix((0.58, 0.0, 1.05), DOWN[arm]) for arm in "LR"})
    assert sorted(ends) == ["arrived", "no_path"]
    loser, winner = ("L", "right") if ends[0] == "no_path" else ("R", "left")
    assert f"inside {winner}_" in told(harness, loser)["why"]


@pytest.mark.parametrize("robot", ["r1", "so101", "panda", "g1"])
def test_poses_at_random_clear_joints_are_met(robot, tmp_path):
    harness, chance = Harness(robot=profile_of(robot, tmp_path)), np.random.default_rng(1)
    limits = [harness.robot.urdf.joints[name] for name in harness.robot.arms["L"].joints]
    for _ in range(3):
        there = None
        while there is None or harness.least_clearance(there) < 0.011:
            there = harness.command | {j.name: chance.uniform(j.lower, j.upper) for j in limits}
        goal = harness.tool(command=there)
        assert travel(harness, L=goal) == ["arrived"]
        distance, angle = separation(harness.tool(), goal)
        assert distance < 0.001
        assert angle < 0.017
    assert_safe(harness)


def test_the_tool_goes_straight_where_it_can_and_its_pose_is_not_anchored():
    harness = Harness(anchor="on_engage")
    start = harness.tool()
    goal = moved(start, (-0.05, -0.15, -0.1), (0, 0, 0.3))
    assert travel(harness, L=goal) == ["arrived"]
    along = (goal - start)[:3, 3] / np.linalg.norm((goal - start)[:3, 3])
    assert np.linalg.norm(np.cross(tool_points(harness) - start[:3, 3], along), axis=1).max() < 5e-4
    assert max(separation(harness.tool(), goal)) < 1e-4


def pointing_down(pose):
    tilt = Rotation.align_vectors([[0, 0, -1]], [pose[:3, 2]])[0]
    return moved(pose, turn=tilt.as_rotvec())


@pytest.mark.parametrize("interrupted", [False, True])
def test_down_from_the_starting_pose_ends_vertical_with_no_wide_swing(interrupted):
    """No posture has the tool vertical at that very point, so the point gives way."""
    harness = Harness()
    start = harness.tool()
    if interrupted:
        assert travel(harness, 0.6, L=pointing_down(start)) == ["moving"]
        harness.operator.stream(0.2, clutch=0)
    assert travel(harness, L=pointing_down(start)) == ["arrived"]
    assert harness.tool()[2, 2] < -np.cos(np.radians(0.3))
    assert np.linalg.norm(tool_points(harness) - start[:3, 3], axis=1).max() < 0.12
    assert harness.joint_travel() < 0.8


def test_down_keeps_its_point_where_that_can_be_met():
    harness = Harness()
    low = moved(matrix((0.58, 0.2, 1.0), DOWN["L"]), turn=(0.0, -0.4, 0))
    assert travel(harness, L=low) == ["arrived"]
    harness.mark()
    assert travel(harness, L=pointing_down(low)) == ["arrived"]
    assert max(separation(harness.tool(), pointing_down(low))) < 1e-4
    assert np.linalg.norm(tool_points(harness) - low[:3, 3], axis=1).max() < 5e-4


@pytest.mark.parametrize("cause", ["clutch", "estop"])
def test_letting_go_or_a_stop_brakes_at_once(cause):
    harness = Harness(start=BEHIND)
    home = entry("L", homes(harness)["L"], mode="travel")
    harness.operator.stream(1.5, home)
    assert np.abs(harness.joint_speeds()[-1]).max() > 0.3
    fields = {"clutch": 0} if cause == "clutch" else {"estop": 1}
    harness.operator.stream(0.05, home, **fields)
    harness.mark()
    harness.operator.stream(0.5, home, **fields)
    assert harness.joint_travel() == 0.0
    assert "travel" not in told(harness)


def test_a_new_pose_half_way_is_turned_to_calmly_and_a_trembling_one_is_met():
    harness, chance = Harness(), np.random.default_rng(0)
    start = harness.tool()
    assert travel(harness, 0.6, L=moved(start, (0, 0, 0.3))) == ["moving"]
    goal = moved(start, (-0.1, 0.1, 0))
    harness.operator.stream(
        3.0, lambda _: entry("L", moved(goal, chance.normal(0, 0.001, 3)), mode="travel")
    )
    assert separation(harness.tool(), goal)[0] < 0.006
    harness.operator.stream(1.0, entry("L", goal, mode="travel"))
    assert separation(harness.tool(), goal)[0] < 0.0004
    assert np.abs(np.diff(harness.joint_speeds(), axis=0)).max() / DT < 15.0


def test_precision_and_grip_act_as_usual():
    harness = Harness()
    goal = entry("L", moved(harness.tool(), (0, 0, 0.2)), mode="travel", grip=0.0)
    harness.operator.stream(1.5, goal, precision=1)
    assert 0.5 < harness.top_speeds()[0] / harness.converter.parameters.precision_linear_speed <= 1
    assert harness.result["L"].gripper == 0.0


@pytest.mark.parametrize(
    ("by", "words"),
    [
        ((2.0, 0.0, 0.0), "out of reach"),
        ((-0.05, 0.0, -0.33), "inside the table"),
        ((-0.1, -0.3, 0.0), "inside crate"),
    ],
)
def test_a_pose_with_no_path_says_why_and_moves_nothing(by, words, tmp_path):
    crate = "obstacles: [{name: crate, box: [0.1, 0.1, 0.1], xyz: [0.59, 0.08, 1.23]}]"
    harness = Harness(scene=scene(tmp_path, crate))
    assert travel(harness, 2.0, L=moved(harness.tool(), by)) == ["no_path"]
    answer = told(harness)
    assert answer["clamped"] == ["no_path"]
    assert words in answer["why"]
    assert harness.joint_travel() == 0.0
    assert travel(harness, L=moved(harness.tool(), (0, 0, 0.05))) == ["arrived"]


@pytest.mark.parametrize("dt", [0.009, 0.05])
def test_a_clear_pose_that_is_walled_off_is_given_up_within_2_s(dt, tmp_path):
    """A ring of beads is around the upper arm."""
    probe = Harness()
    link = probe.reference.pose("left_arm_link2", probe.command)
    ring = [(-0.2, 0.09 * np.cos(a), 0.09 * np.sin(a), 1) for a in np.arange(8) * np.pi / 4]
    beads = [
        {"name": f"bead_{i}", "sphere": 0.01, "xyz": (link @ place)[:3].tolist()}
        for i, place in enumerate(ring)
    ]
    harness = Harness(scene=scene(tmp_path, f"obstacles: {beads}"))
    behind = entry("L", harness.tool(command=harness.command | BEHIND), mode="travel")
    for _ in range(int(2.0 / dt)):
        harness.operator.send(behind)
        harness.tick(dt)
    assert told(harness)["why"].startswith("no way was found past bead_")
    assert harness.joint_travel() == 0.0


def among_parts(folder, **places):
    def lookup(name):
        return Attachment("world", Pose(places[name]), 1.0) if name in places else None

    harness = Harness(scene=scene(folder, PUCK), lookup=lookup)
    assert travel(harness, L=matrix((0.6, 0.33, 1.0), DOWN["L"])) == ["arrived"]
    harness.mark()
    return harness, places, matrix((0.52, -0.06, 1.0), DOWN["L"])


def from_puck(points):
    """Metres from its surface."""
    sideways = np.linalg.norm(points[:, :2] - (0.6, 0.12), axis=1) - 0.04
    return np.maximum(sideways, points[:, 2] - 1.15).min()


@pytest.mark.parametrize("when", ["before", "on the way"])
def test_a_part_is_gone_round_wherever_the_lookup_finds_it(when, tmp_path):
    harness, places, goal = among_parts(tmp_path, puck=(0.9, -0.5, 1.025))
    if when == "on the way":
        assert travel(harness, 0.1, L=goal) == ["moving"]
    places["puck"] = (0.6, 0.12, 1.025)
    assert travel(harness, L=goal) == ["arrived"]
    assert from_puck(tool_points(harness)) > 0.02


def test_a_shut_gripper_on_a_fixture_leaves_along_it_though_no_part_is_known():
    pin = Fixture("pin", "world", (0.58, 0.2, 0.97), (0.0, 0.0, -1.0))
    harness, seated = Harness(fixtures=[pin]), matrix((0.58, 0.2, 0.95), DOWN["L"])
    assert travel(harness, L=seated) == ["arrived"]
    harness.operator.stream(0.5, entry("L", seated, grip=0.5))
    harness.mark()
    assert travel(harness, L=homes(harness)["L"]) == ["arrived"]
    points = tool_points(harness)
    assert np.abs(points[points[:, 2] < 1.015, :2] - (0.58, 0.2)).max() < 5e-4


@pytest.mark.parametrize("frame", ["world", "torso"])
def test_an_arm_stays_arrived_though_the_torso_trembles(frame):
    harness, chance = Harness(), np.random.default_rng(0)
    goal = entry("L", moved(harness.tool(frame=frame), (0, 0, 0.05)), mode="travel")
    harness.measure = lambda joints: joints | {"torso_joint1": chance.normal(0.5, 0.0005)}
    harness.operator.stream(1.0, goal, frame=frame)
    for _ in range(30):
        harness.operator.stream(DT, goal, frame=frame)
        assert progress(harness) == "arrived"


def test_a_hand_led_arm_that_takes_the_goal_is_named_and_travel_goes_on_once_it_has_left():
    harness, goal = Harness(), matrix((0.58, -0.03, 1.0), DOWN["L"])
    near, far = matrix((0.58, -0.25, 1.0), DOWN["R"]), matrix((0.58, -0.05, 1.0), DOWN["R"])
    travel(harness, R=near)
    assert travel(harness, 0.1, L=goal, others=[entry("R", near)]) == ["moving"]
    harness.operator.stream(
        0.4, entry("L", goal, mode="travel"), lambda t: entry("R", moved(near, (0, t / 2, 0)))
    )
    assert travel(harness, 5.0, L=goal, others=[entry("R", far)]) == ["no_path"]
    assert "right_" in told(harness)["why"]
    harness.operator.stream(6.0, entry("L", goal, mode="travel"), entry("R", near))
    assert progress(harness) == "arrived"
    assert_safe(harness)


@pytest.mark.parametrize("depth", [0.0, 0.004])
def test_an_arm_at_or_inside_its_clearance_gets_home(depth):
    probe = Harness()
    probe.operator.stream(5.0, entry("L", matrix((0.58, 0.2, 0.85), DOWN["L"])))
    assert probe.result["L"].clamped == ("collision",)
    harness = Harness(start=probe.command | {"torso_joint3": 0.5 + depth / 0.6})
    assert harness.least_clearance() < 0.0102 - 0.7 * depth
    assert travel(harness, L=homes(harness)["L"]) == ["arrived"]
    assert_home(harness)


def test_joint_states_that_are_briefly_late_pause_a_travel_and_do_not_restart_it():
    harness = Harness(start=BEHIND)
    home = entry("L", homes(harness)["L"], mode="travel")
    harness.operator.stream(1.5, home)
    harness.measure = lambda _: {}
    while not harness.converter.ik.limiter.at_rest:
        harness.operator.stream(DT, home)
    harness.measure = lambda command: command
    harness.operator.stream(DT, home)
    assert progress(harness) == "moving"
    assert travel(harness, L=homes(harness)["L"]) == ["arrived"]


def test_a_reset_sent_in_travel_anchors_the_hand_that_comes_after_it():
    harness = Harness()
    goal = moved(harness.tool(), (0, 0, 0.1))
    harness.operator.send(entry("L", goal, mode="travel"), reset=1)
    assert travel(harness, L=goal) == ["arrived"]
    harness.operator.stream(1.0, entry("L", matrix((0.3, 0.3, 1.0))))
    assert max(separation(harness.tool(), goal)) < 1e-4


def test_a_travel_among_parts_is_recomputed_exactly_from_its_setup_and_ticks(tmp_path):
    harness, places, goal = among_parts(tmp_path, puck=(0.6, 0.12, 1.025))
    start, lookup = harness.command, lambda name: Attachment("world", Pose(places[name]), 1.0)
    harness, recorded = Harness(start, lookup, scene=str(tmp_path / "scene.yaml")), []
    step = harness.converter.step
    harness.converter.step = lambda tick: recorded.append((tick, step(tick))) or recorded[-1][1]
    first = TickInput(harness.now, None, start)
    assert travel(harness, L=goal) == ["arrived"]

    text, frames = harness.converter.setup.to_json(), {}
    (tmp_path / "scene.yaml").unlink()
    again = Converter.from_setup(Setup.from_json(text, "bag"), lambda n: frames.get(n))
    again.step(first)
    for tick, output in recorded:
        frames = output.frames
        assert again.step(tick).positions == output.positions

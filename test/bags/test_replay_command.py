"""`aim-teleop replay`: what it refuses, and offline replay of ticks that are not whole."""

import json
import math

import pytest

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import motion_parameters
from aim_teleop_ros.cli import main
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.parameters import Parameters
from support import bags
from support.driven_bag import DRIVE_LAG, driven
from support.outside import R1_HOME


@pytest.fixture(scope="module")
def converter():
    return Converter(Parameters(filter="adaptive", bind="0.0.0.0", port=9, fixtures=""))


def idle_ticks(converter, numbers, error=0.0):
    """With nobody sending, the command is the first measured position. `error` spoils the last."""
    robot = converter.robot
    held = {name: robot.home[name] for name in robot.commanded_joints}
    for number in numbers:
        spoilt = {"left_arm_joint2": held["left_arm_joint2"] + error * (number == numbers[-1])}
        yield (
            number / 100,
            "/teleop/tick",
            bags.tick(
                number / 100,
                number,
                time_scale=1.0,
                state="idle",
                measured=bags.joints(0, **robot.home),
                command=bags.joints(0, **held | spoilt),
                parameters=converter.setup.to_json() * (number == numbers[0]),
            ),
        )


def offline(capsys, folder, *arguments):
    assert main(["replay", str(folder), "--offline", "--json", *arguments]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_difference_is_reported_with_its_joint_and_time(converter, tmp_path, capsys):
    folder = bags.write_bag(tmp_path / "run", idle_ticks(converter, range(51), error=0.01))
    result = offline(capsys, folder)
    assert (result["worst_joint"], result["worst_time"]) == ("left_arm_joint2", 0.5)
    assert result["max_difference"] == pytest.approx(0.01)
    assert result["rms_difference"] == pytest.approx(0.01 / (51 * 14) ** 0.5)
    assert 0.001 < result["max_tool_difference"] < 0.01  # The tool is 0.1 to 1 m from that joint.


def test_a_late_start_and_lost_ticks_are_named(converter, tmp_path, capsys):
    folder = bags.write_bag(tmp_path / "run", idle_ticks(converter, [40, 41, 45]), "sqlite3")
    late, lost = offline(capsys, folder)["notes"]
    assert "begins at tick 40" in late and "3 tick(s) are missing" in lost


def test_a_failed_tolerance_says_whether_ticks_are_missing(converter, tmp_path, capsys):
    for name, numbers in (("whole", range(46)), ("cut", [40, 41, 45])):
        folder = bags.write_bag(tmp_path / name, idle_ticks(converter, numbers, error=0.01))
        assert main(["replay", str(folder), "--offline", "--json", "--tolerance", "1e-6"]) == 1
        said = capsys.readouterr().err
        assert "a command differs by 0.01 rad" in said
        assert ("43 tick(s) are missing" in said) == ("missing" in said) == (name == "cut")


def test_a_bag_that_lost_the_tick_with_the_parameters_says_so(converter, tmp_path, capsys):
    folder = bags.write_bag(tmp_path / "run", list(idle_ticks(converter, range(5)))[1:])
    assert main(["replay", str(folder), "--offline", "--tolerance", "1e-6"]) != 0
    assert "its first ticks are missing" in capsys.readouterr().err


def test_travel_round_a_part_that_drifts_is_replayed_exactly(tmp_path, capsys):
    (scene := tmp_path / "s.yaml").write_text(
        "parts: [{name: post, box: [0.04, 0.04, 0.3], mass: 1, xyz: [0.69, 0.2, 1.2]}]"
    )
    clock = [0.0]

    def goal(now):
        """It is given up half way, asked for again, changed for one out of reach, and then for home."""
        clock[0] = now
        return [(0, -0.3, 0), None, (0, -0.3, 0), (2, 0, 0), (0, 0, 0)][int(now / 0.8)]

    def post(name):
        pose = Pose((0.69 + 0.002 * math.sin(clock[0]), 0.2, 1.2))
        return Attachment("world", pose, 1.0 + clock[0]) if name == "post" else None

    records = driven(goal, 4.0, mode="travel", lookup=post, scene=str(scene), drive_lag=DRIVE_LAG)
    scene.unlink()
    result = offline(capsys, bags.write_bag(tmp_path / "run", records))
    assert (result["max_difference"], result["notes"]) == (0, [])
    assert result["recorded_rms_acceleration"] > 0.1
    for _, topic, tick in records:
        if topic == "/teleop/tick":
            tick.frames.clear()
    blind = offline(capsys, bags.write_bag(tmp_path / "without_the_part", records))
    assert blind["max_difference"] > 0.01


def test_an_argument_wins_over_the_parameter_file(converter, tmp_path, capsys):
    folder = bags.write_bag(tmp_path / "run", idle_ticks(converter, [0]))
    file = tmp_path / "tuned.yaml"
    file.write_text("/**: {ros__parameters: {port: 1, timeout: 0.2, free_linear_speed: 0.5}}")
    changed = offline(capsys, folder, "timeout:=0.3", "--params-file", str(file))["changed"]
    assert changed == {"timeout": 0.3, "free_linear_speed": 0.5}


def test_a_live_replay_takes_the_recorded_tuning_but_not_the_address(converter, tmp_path):
    parameters = motion_parameters(
        Bag(bags.write_bag(tmp_path / "run", idle_ticks(converter, [0])))
    )
    assert (parameters["filter"], parameters["robot"]) == ("adaptive", "r1")
    assert not {"bind", "port", "key_file", "replay"} & set(parameters)


@pytest.mark.parametrize(
    "arguments, error",
    [
        ([], "holds no /teleop/targets"),
        (["--rate", "0"], "--rate 0 is not valid; expected a number from 0.1 to 10"),
        (["--rate", "nan"], "--rate nan is not valid"),
        (["--json"], "are for --offline"),
        (["fast"], "expected name:=value"),
        (["--offline"], "holds no /teleop/tick"),
        (["--offline", "fitler:=adaptive"], "did you mean filter?"),
        (["--offline", "free_linear_speed:=99"], "expected 0.001 to 3 m/s"),
        (["--offline", "robot:=so101"], "robot cannot be changed offline"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(tmp_path, capsys, arguments, error):
    folder = bags.write_bag(tmp_path / "run", [(0, "/joint_command", bags.joints(0, a=1.0))])
    assert main(["replay", str(folder), *arguments]) == 2
    printed = capsys.readouterr().err
    assert error in printed and printed.count("\n") == 1


def test_a_low_pass_time_constant_counts_although_the_sender_asked_for_the_adaptive_filter(
    tmp_path, capsys
):
    records = driven(lambda t: (0, 0, 0.1 * t), 0.4, fields=lambda t: {"filter": "adaptive"})
    folder, slow = bags.write_bag(tmp_path / "run", records), "position_time_constant:=0.5"
    assert offline(capsys, folder, slow)["max_tool_difference"] > 0.005
    assert offline(capsys, folder, slow, "filter:=adaptive")["max_difference"] == 0


@pytest.mark.parametrize("fields", [{"torso_turn": 1.0}, {"linked": 1}], ids=str)
def test_a_torso_or_a_link_that_is_taken_up_in_mid_run_is_replayed_exactly(
    tmp_path, capsys, fields
):
    records = driven(lambda t: (0, 0, -0.05 * t), 0.8, fields=lambda t: fields if t > 0.3 else {})
    name = "torso_joint4" if "torso_turn" in fields else "right_arm_joint2"
    last = [each for _, topic, each in records if topic == "/joint_command"][-1]
    assert abs(last.position[last.name.index(name)] - R1_HOME[name]) > 0.005
    result = offline(capsys, bags.write_bag(tmp_path / "run", records))
    assert (result["max_difference"], result["unmatched_ticks"]) == (0, 0)


def test_a_replay_that_drives_a_torso_which_was_held_still_compares_every_tick(tmp_path, capsys):
    folder = bags.write_bag(tmp_path / "run", driven(lambda t: (0, 0, -0.05 * t), 0.3))
    result = offline(capsys, folder, "torso:=auto")
    assert result["unmatched_ticks"] == 0 and result["max_difference"] < 1e-3

"""`aim-teleop tune` beside a running stack, and what launch says of the drives."""

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.ros.launch.teleop import _settings
from support.outside import launch_stack
from support.processes import Process


def test_it_says_what_it_will_move_and_writes_the_simulators_own_figures(tmp_path):
    """Each node has its own process, which is the longer way for the figures to come."""
    file = tmp_path / "drives.yaml"
    with launch_stack(
        sim="mujoco", sim_behaviour="gravity", composed="false", drive_lag=0
    ) as stack:
        stack.wait_for_output("idle: ")
        with Process("aim-teleop", "tune", "--port", stack.arguments["port"], "-o", file) as tune:
            tune.wait_for_output("This will move arm L and then arm R")
            assert "tracking" not in stack.output
            assert tune.wait() == 0
    values = read_parameter_file(file)
    assert values["drive_lag"] == pytest.approx(100 / 1050, abs=0.025)
    assert values["drive_stiffness"] == pytest.approx([1050], rel=0.2)
    assert values["drive_sags"]

    with Process("aim-teleop", "tune", "--port", stack.arguments["port"], "-o", file) as again:
        assert again.wait() == 2
    assert "name a new file" in again.output
    assert read_parameter_file(file) == values


@pytest.mark.parametrize(
    ("given", "lag", "sags"),
    [
        ({}, 0.095, False),
        ({"sim_behaviour": "gravity"}, 0.095, True),
        ({"sim": "isaac"}, 0.095, False),
        ({"sim_behaviour": "slow_bridge", "use_sim_time": "true"}, 0.095, False),
        ({"sim_behaviour": "slow_bridge"}, 0.0, False),
        ({"sim": "isaac", "usd": "cell.usd"}, 0.0, False),
        ({"sim": "none"}, 0.0, False),
        ({"sim": "none", "drive_lag": "0.06"}, 0.06, False),
        ({"drive_lag": "0"}, 0.0, False),
        ({"sim": "none", "scene": "gearbox_full"}, 0.0, False),
        ({"sim": "none", "scene": "roco"}, 0.095, True),
        ({"sim": "none", "scene": "roco", "drive_lag": "0.06"}, 0.06, False),
        ({"sim": "isaac", "scene": "roco", "usd": "roco.usd"}, 0.095, True),
    ],
)
def test_the_drives_are_known_only_for_a_robot_that_we_build(given, lag, sags):
    parameters = _settings(given)[0]
    assert (parameters.drive_lag, parameters.drive_sags) == (pytest.approx(lag, abs=0.001), sags)


def test_a_lag_in_milliseconds_is_refused():
    with pytest.raises(TeleopError, match=r"drive_lag is '95'; expected 0 to 0.3 s"):
        _settings({"drive_lag": "95"})

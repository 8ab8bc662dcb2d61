"""Our launch files inside a user's, and what counts as an argument that was given."""

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from tf2_msgs.msg import TFMessage

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.ros.middleware.spinning import LATCHED
from support import bags
from support.isolation import free_port
from support.outside import launch_stack, stack_arguments
from support.parents import parent, xml_include, xml_parent
from support.processes import Process
from support.waiting import wait_for


def live_parameter(probe, node, name):
    request = GetParameters.Request(names=[name])
    return probe.call(GetParameters, f"{node}/get_parameters", request).values[0].string_value


def started_with(stack, executable):
    """The parameters that launch has handed to a process."""
    stack.wait_for_output(f"[{executable}-")
    words = stack.child(executable).cmdline()
    with open(words[words.index("--params-file") + 1]) as file:
        (section,) = yaml.load(file, yaml.FullLoader).values()
    return section["ros__parameters"]


@pytest.fixture
def adaptive(tmp_path):
    path = tmp_path / "adaptive.yaml"
    path.write_text("/**: {ros__parameters: {filter: adaptive}}")
    return path


@pytest.mark.parametrize("language", ["py", "xml", "yaml"])
def test_a_parents_argument_wins_over_the_file_though_it_is_the_default(
    language, adaptive, tmp_path, probe
):
    arguments = stack_arguments(filter="lowpass", params_file=adaptive, namespace=language)
    with Process("ros2", "launch", parent(tmp_path, language, "teleop.launch.py", arguments)):
        assert live_parameter(probe, f"/{language}/pose_filter", "filter") == "lowpass"


def test_an_argument_that_a_parent_passes_on_empty_does_not_undo_the_file(tmp_path):
    (tmp_path / "key").write_text("ab" * 32)
    (tmp_path / "key").chmod(0o600)
    (tmp_path / "signed.yaml").write_text(f"/**: {{ros__parameters: {{key_file: {tmp_path}/key}}}}")
    arguments = stack_arguments(key_file="", sim="", params_file=tmp_path / "signed.yaml")
    with Process("ros2", "launch", parent(tmp_path, "py", "teleop.launch.py", arguments)) as stack:
        assert started_with(stack, "teleop")["key_file"] == f"{tmp_path}/key"
        stack.wait_for_output("[mujoco_sim-")


@pytest.mark.parametrize(("given", "seed"), [({}, 7), ({"seed": 0}, 0)])
def test_a_replay_takes_the_recorded_seed_unless_its_parent_gives_one(given, seed, tmp_path):
    records = bags.topic(
        "/teleop/targets", bags.times(1, 20), lambda t: bags.targets(t, 1, "torso")
    )
    bag = bags.write_bag(tmp_path / "bag", records)
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["custom_data"] = {"seed": "7"}
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    arguments = stack_arguments(sim="mujoco", bag=bag, **given)
    with Process("ros2", "launch", parent(tmp_path, "xml", "replay.launch.py", arguments)) as stack:
        assert started_with(stack, "mujoco_sim")["seed"] == seed


def test_two_stacks_in_pushed_namespaces_each_have_their_own_topics_frames_and_parameters(
    tmp_path, probe
):
    tuning = tmp_path / "both.yaml"
    tuning.write_text(
        "/east/pose_filter: {ros__parameters: {filter: adaptive}}\n"
        "/hall/west/pose_filter: {ros__parameters: {filter: lowpass}}\n"
    )
    groups = [
        f'<group><push_ros_namespace namespace="{pushed}"/>'
        + xml_include("teleop.launch.py", stack_arguments(params_file=tuning, **more))
        + "</group>"
        for pushed, more in (("east", {}), ("hall", {"namespace": "west"}))
    ]
    fixed = probe.collect(TFMessage, "/tf_static", LATCHED)
    statuses = [probe.collect(TeleopStatus, f"/{n}/teleop/status") for n in ("east", "hall/west")]

    def prefixes():
        return {t.child_frame_id.rpartition("/")[0] for each in fixed for t in each.transforms}

    with Process("ros2", "launch", xml_parent(tmp_path, *groups)):
        wait_for(lambda: all(statuses), 90)
        assert live_parameter(probe, "/east/pose_filter", "filter") == "adaptive"
        assert live_parameter(probe, "/hall/west/pose_filter", "filter") == "lowpass"
        wait_for(lambda: prefixes() == {"east", "hall/west"}, 20, prefixes)


def test_our_defaults_reach_neither_the_parent_nor_the_file_that_it_includes_next(tmp_path):
    ports = {"port": free_port(), "state_port": free_port(), "console": "false"}
    path = xml_parent(
        tmp_path,
        xml_include("teleop.launch.py", ports),
        # It has no sim:=mujoco, which is teleop's default.
        xml_include("twin.launch.py", {"source": "synthetic", "namespace": "arm"}),
        '<arg name="seed" default="mine"/><log message="the seed is $(var seed)"/>',
    )
    with Process("ros2", "launch", path) as stack:
        stack.wait_for_output("[iot_twin-")
    assert "the seed is mine" in stack.output


def test_a_parent_may_have_arguments_of_its_own_though_its_file_is_named_as_ours(tmp_path):
    path = parent(tmp_path, "py", "teleop.launch.py", stack_arguments())
    with Process("ros2", "launch", path.rename(tmp_path / "teleop.launch.py"), "cell:=3") as stack:
        stack.wait_for_output("[teleop-")


def test_launchs_own_settings_are_no_misspellings_and_its_prefix_is_obeyed():
    settings = {"launch-prefix": "env MARK=1", "launch-prefix-filter": "teleop", "emulate_tty": "0"}
    with launch_stack(sim="mujoco", **settings) as stack:
        stack.wait_for_output("listening for ee_targets")
        assert stack.child("teleop").environ()["MARK"] == "1"
        assert "MARK" not in stack.child("mujoco_sim").environ()


def test_the_twins_units_can_be_given_beside_teleoperation():
    with launch_stack(twin="synthetic", twin_units="degrees") as stack:
        assert started_with(stack, "iot_twin")["units"] == "degrees"


def test_show_args_tells_the_defaults_also_through_a_parent(tmp_path):
    path = parent(tmp_path, "xml", "teleop.launch.py", {"sim": "none"})
    for target in (["aim_teleop", "teleop.launch.py"], [path]):
        with Process("ros2", "launch", *target, "--show-args") as shown:
            assert shown.wait() == 0
        assert "filter (default: 'lowpass')" in shown.output

import json
import subprocess
import sys

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin import Settings, load_config
from aim_teleop_ros.twin.settings import parse_endpoint

GOOD = {"aws": {"region": "eu-west-2"}, "iot": {"topicPrefix": "cell/3", "deviceId": "left"}}


@pytest.fixture
def write(tmp_path):
    def write(data, encoding="utf-8"):
        path = tmp_path / "config.json"
        path.write_text(data if isinstance(data, str) else json.dumps(data), encoding)
        return path

    return write


def test_the_shipped_config_names_the_default_topic():
    config = load_config()
    assert (config.region, config.topic) == ("us-east-1", "dt/lerobot/arm-001/telemetry")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_is_read_and_its_other_keys_are_ignored(write, encoding):
    data = GOOD | {"ros2": {"jointStatesTopic": "/arm/state", "rate": 3}, "isaac": {"usd": "x"}}
    config = load_config(write(data, encoding))
    assert (config.topic, config.joint_states_topic) == ("cell/3/left/telemetry", "arm/state")


def test_a_trailing_slash_makes_no_empty_topic_level(write):
    data = GOOD | {"iot": {"topicPrefix": "cell/3/", "deviceId": "left"}}
    assert load_config(write(data)).topic == "cell/3/left/telemetry"


def test_only_aws_needs_a_region(write):
    path = write({"iot": GOOD["iot"]})
    assert Settings(source="mqtt", config=path).load_config().topic == "cell/3/left/telemetry"
    with pytest.raises(TeleopError, match=r"aws\.region is missing"):
        Settings(source="aws", config=path).load_config()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("{", "line 1: not valid JSON"),
        ('{"iot": {}, "iot": {}}', "iot is given twice"),
        ([], "expected keys with values"),
        ({"aws": GOOD["aws"]}, "iot is missing"),
        (
            GOOD | {"iot": {"topicPrefix": "a"}},
            'iot.deviceId is missing; expected a name such as "arm',
        ),
        (GOOD | {"iot": {"topicPrefix": "a", "deviceId": "+"}}, "iot.deviceId is '+'"),
        (GOOD | {"iot": {"topicPrefix": " ", "deviceId": "a"}}, "iot.topicPrefix is ' '"),
        (GOOD | {"iot": {"topicPrefix": "a/b/c/d/e/f/g", "deviceId": "a"}}, "8 levels"),
        (GOOD | {"aws": {"region": "US East"}}, "aws.region is 'US East'"),
        (GOOD | {"ros2": {"jointStatesTopic": "joint-states"}}, "ros2.jointStatesTopic is"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_file_and_the_cause(write, data, words):
    with pytest.raises(TeleopError, match=r"^\S+config\.json: [^\n]+$") as error:
        load_config(write(data))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("text", "endpoint"),
    [
        ("arm.local", ("arm.local", 443)),
        ("10.0.0.2:1884", ("10.0.0.2", 1884)),
        ("[::1]:5", ("::1", 5)),
    ],
)
def test_an_endpoint_is_a_host_with_an_optional_port(text, endpoint):
    assert parse_endpoint(text, 443) == endpoint


@pytest.mark.parametrize("text", ["mqtt://a:1", "a:b", "a:0", "a:65536", ":1883", "a/b", "u:pw@a"])
def test_a_malformed_endpoint_is_refused(text):
    with pytest.raises(TeleopError, match="expected host:port") as error:
        Settings(endpoint=text)
    assert "pw" not in str(error.value)


def test_a_misspelt_source_is_refused_with_the_nearest():
    with pytest.raises(TeleopError, match="did you mean mqtt"):
        Settings(source="mqt")


def test_a_synthetic_twin_runs_without_ros_or_the_aws_libraries():
    program = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "boto3", "awscrt"]))
from aim_teleop_ros.twin import Settings, Subscriber
with Subscriber(Settings(source="synthetic")) as twin:
    first, second = twin.buffer.get_next(30), twin.buffer.get_next(30)
print(len(first.positions), first.positions != second.positions)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "6 True\n"

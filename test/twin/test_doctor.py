import contextlib
import itertools
import re
import threading

import pytest

from aim_teleop_ros.cli import main
from support.broker import telemetry
from support.isolation import free_port

STEPS = ["config", "credentials", "endpoint", "connection", "subscription", "data"]


@pytest.fixture
def fails(capsys):
    """Runs the doctor, checks that all before `step` passed, and gives the line of the failure."""

    def fails(step, *arguments):
        assert main(["doctor", *map(str, arguments)]) == 1
        output = capsys.readouterr()
        found = re.findall(r"^  (ok|FAIL) +(\w+): (.*)", output.out, re.MULTILINE)
        before = [("ok", name) for name in STEPS[: STEPS.index(step)]]
        assert [each[:2] for each in found] == [*before, ("FAIL", step)], output.out
        assert output.err == ""
        return found[-1][2]

    return fails


@contextlib.contextmanager
def publishing(broker, payloads):
    done = threading.Event()

    def publish():
        while not done.wait(0.02):
            broker.publish(next(payloads))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_sound_set_up_passes_every_step(broker, front, capsys):
    with publishing(broker, (telemetry(timestamp=t, gripper=None) for t in itertools.count())):
        assert main(["doctor", "twin", "--timeout", "60"]) == 0
    output = capsys.readouterr().out
    assert re.findall(r"ok +(\w+):", output) == STEPS
    assert "in ticks, but without gripper" in output


def test_degrees_are_named(broker, front, capsys):
    with publishing(broker, itertools.repeat(telemetry(-80.25))):
        assert main(["doctor", "twin", "--timeout", "60"]) == 0
    assert "data: live, in degrees" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("position", "units", "cure"),
    [
        (20, "auto", "units:=ticks or"),
        (20.5, "ticks", "units:=degrees"),
        (2048, "degrees", "units:=ticks"),
    ],
)
def test_a_unit_that_is_in_doubt_or_wrongly_set_fails(fails, broker, front, position, units, cure):
    with publishing(broker, itertools.repeat(telemetry(position))):
        assert cure in fails("data", "twin", "--timeout", 1, "--units", units)


def test_launch_style_arguments_work_too(capsys):
    assert main(["doctor", "twin", "source:=synthetic"]) == 0
    assert "all six joints" in capsys.readouterr().out


def test_a_bare_doctor_checks_the_twins_config(fails, tmp_path):
    (tmp_path / "config.json").write_text('{"iot": {"topicPrefix": "a"}}')
    assert "iot.deviceId is missing" in fails("config", "--config", tmp_path / "config.json")


def test_a_ca_file_that_is_no_certificate_is_named(fails, front, tmp_path):
    (tmp_path / "ca.pem").write_text("hello")
    assert "ca.pem: holds no certificate" in fails(
        "config", "twin", "--ca-file", tmp_path / "ca.pem"
    )


def test_missing_credentials_are_named(fails, front, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "no AWS credentials" in fails("credentials", "twin")


def test_an_unknown_profile_is_named(fails, front, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "robots")
    assert "(robots) could not be found" in fails("credentials", "twin")


def test_a_wrong_secret_is_named_at_discovery_or_else_at_the_connection(fails, front, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "key and secret" in fails("endpoint", "twin")
    assert "key and secret" in fails("connection", "twin", "--endpoint", front.endpoint)


def test_denied_discovery_names_the_iam_action(fails, front):
    front.may_describe = False
    assert "allow iot:DescribeEndpoint" in fails("endpoint", "twin")


def test_a_closed_port_is_named(fails, monkeypatch):
    closed = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("AWS_ENDPOINT_URL_IOT", f"https://{closed}")
    assert closed in fails("endpoint", "twin")
    assert f"{closed} does not answer" in fails("connection", "twin", "--endpoint", closed)


def test_a_denied_subscription_names_the_iam_action(fails, broker, front):
    broker.deny_subscriptions = True
    broker.stop()
    broker.start()
    assert "allow iot:Subscribe" in fails("subscription", "twin")


def test_silence_names_the_topic_and_the_iam_action(fails, front):
    line = fails("data", "twin", "--timeout", 0.1)
    assert "dt/lerobot/arm-001/telemetry" in line
    assert "iot:Receive" in line


@pytest.mark.parametrize(
    ("payload", "words"),
    [(b"hello", "not JSON"), (telemetry(timestamp=5), "the same")],
    ids=["text", "frozen"],
)
def test_data_that_is_not_live_telemetry_is_explained(fails, broker, front, payload, words):
    with publishing(broker, itertools.repeat(payload)):
        assert words in fails("data", "twin", "--timeout", 2)


def test_an_unknown_subject_is_refused(capsys):
    assert main(["doctor", "twins"]) == 2
    assert "did you mean twin?" in capsys.readouterr().err

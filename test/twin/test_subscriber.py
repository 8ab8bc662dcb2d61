"""The real AWS SDK against a real Mosquitto, with no ROS."""

import math
import re
import time

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin import Settings, Subscriber, mqtt
from support.broker import Broker, telemetry
from support.metadata import Metadata
from support.waiting import wait_for

AWS = Settings(source="aws")


def plain(broker):
    return Subscriber(Settings(source="mqtt", endpoint=broker.endpoint))


def subscribed(twin):
    wait_for(lambda: twin.status.subscribed, what=lambda: twin.status)


def problem(twin, words):
    """Wait until the link reports a problem with `words` in it."""
    wait_for(lambda: twin.status.problem and words in twin.status.text, 60, lambda: twin.status)


def arrives(twin, broker, ticks=1024):
    subscribed(twin)
    broker.publish(telemetry(ticks))
    return twin.buffer.get_next(30).positions["gripper"] == ticks * math.pi / 2048


def restart(twin, broker):
    broker.stop()
    wait_for(lambda: twin.status.problem)
    broker.start()


@pytest.fixture
def metadata(monkeypatch):
    with Metadata() as metadata:
        for name, value in metadata.environment.items():
            monkeypatch.setenv(name, value)
        yield metadata


def test_the_endpoint_is_discovered_and_the_signature_is_accepted(broker, front):
    with Subscriber(AWS) as twin:
        assert arrives(twin, broker)
    assert (front.described, front.admitted) == (["iot:Data-ATS"], ["dummy"])
    assert re.search(r"as isaac-sim-dt-\d{10}-\w+ \(p5, c1, k30[,)]", broker.log)
    assert "SDK=" not in broker.log


def test_an_instance_profiles_expired_credentials_are_refreshed(broker, front, metadata):
    front.keys = metadata.issue("first")
    with Subscriber(AWS) as twin:
        subscribed(twin)
        front.keys = metadata.issue("second")
        restart(twin, broker)
        assert arrives(twin, broker)
    assert (front.admitted[0], front.admitted[-1]) == ("first", "second")


def test_credentials_near_their_end_are_renewed_before_aws_refuses_them(
    broker, front, tmp_path, monkeypatch
):
    issued, config = tmp_path / "issued.json", tmp_path / "aws_config"
    config.write_text(f"[default]\ncredential_process = cat {issued}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")

    def issue(key):
        end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 300))
        front.keys[key] = ("s", "t")
        issued.write_text(
            f'{{"Version": 1, "AccessKeyId": "{key}", "SecretAccessKey": "s", '
            f'"SessionToken": "t", "Expiration": "{end}"}}'
        )

    issue("first")
    with Subscriber(AWS) as twin:
        subscribed(twin)
        issue("second")
        restart(twin, broker)
        assert arrives(twin, broker)
    assert (front.admitted[-1], front.refused) == ("second", [])


def test_a_wrong_secret_is_explained_and_a_corrected_file_is_picked_up(
    broker, front, tmp_path, monkeypatch
):
    path = tmp_path / "credentials"
    path.write_text("[default]\naws_access_key_id=dummy\naws_secret_access_key=wrong\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with Subscriber(Settings(endpoint=front.endpoint)) as twin:
        problem(twin, "refused the signed request; check that the access key and secret")
        assert not front.admitted
        path.write_text(path.read_text().replace("wrong", "dummy"))
        assert arrives(twin, broker)


def test_no_credentials_is_an_error_that_names_the_cures(front, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(TeleopError, match=r"no AWS credentials.*aws configure"):
        Subscriber(AWS).start()


def test_a_denied_subscription_names_the_iam_action_and_heals_with_the_policy(broker, front):
    broker.deny_subscriptions = True
    broker.stop()
    broker.start()
    with Subscriber(AWS) as twin:
        problem(
            twin, "iot:Subscribe on arn:aws:iot:us-east-1:ACCOUNT:topicfilter/dt/lerobot/arm-001/"
        )
        assert not twin.status.subscribed
        broker.deny_subscriptions = False
        broker.stop()
        broker.start()
        assert arrives(twin, broker)


def test_a_broker_that_is_away_is_waited_for_with_a_back_off_of_at_most_two_seconds(
    broker, monkeypatch, caplog
):
    """The benchmark times the return after a whole minute."""
    options, real = [], mqtt.mqtt5.Client
    monkeypatch.setattr(mqtt.mqtt5, "Client", lambda given: options.append(given) or real(given))
    broker.stop()
    with plain(broker) as twin:
        problem(twin, f"{broker.endpoint} does not answer (connection refused)")
        broker.start()
        assert arrives(twin, broker, 1000)
        restart(twin, broker)
        assert arrives(twin, broker, 1100)
    assert options[0].max_reconnect_delay_ms <= 2000
    assert "disconnected" in caplog.text


def test_a_half_open_connection_is_noticed_and_replaced(broker, front, monkeypatch, caplog):
    monkeypatch.setattr(mqtt, "PROBE_AFTER", 0.3)
    monkeypatch.setattr(mqtt, "ACK_TIMEOUT", 1)
    with Subscriber(AWS) as twin:
        subscribed(twin)
        front.go_silent()
        wait_for(lambda: len(front.admitted) > 1, 25)  # The keep-alive alone would take 35 s.
        wait_for(lambda: broker.publish(telemetry()) or twin.buffer.get_latest())
    assert "has stopped answering" in caplog.text


def test_two_twins_started_in_the_same_second_do_not_evict_each_other(broker, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1767225600.0)
    with plain(broker) as one, plain(broker) as other:
        subscribed(one)
        assert arrives(other, broker)
        assert one.buffer.get_next(30)
    assert len(set(re.findall(r"as (isaac-sim-dt-1767225600\S*)", broker.log))) == 2


def test_a_retained_message_is_not_shown_as_live(broker):
    broker.publish(telemetry(100), retain=True)
    broker.flush()
    with plain(broker) as twin:
        wait_for(lambda: twin.intake.counts["retained"])
        assert twin.buffer.get_latest() is None
        assert arrives(twin, broker)


def test_bad_payloads_are_counted_logged_and_survived(broker, caplog):
    with plain(broker) as twin:
        subscribed(twin)
        for payload in (b"", b"\xff{", b"[1]", telemetry().ljust(200_000)):
            broker.publish(payload)
        assert arrives(twin, broker)
    counts = twin.intake.counts
    assert (counts["not_json"], counts["wrong_shape"], counts["too_large"]) == (2, 1, 1)
    assert all(words in caplog.text for words in ("not JSON", "wrong shape", "128 KB"))


def test_a_burst_leaves_only_the_newest_sample(broker):
    with plain(broker) as twin:
        subscribed(twin)
        for timestamp in range(500):
            broker.publish(telemetry(timestamp=timestamp))
        wait_for(lambda: (state := twin.buffer.get_latest()) and state.device_timestamp == 499)
        assert (twin.buffer.get_next(0).device_timestamp, twin.buffer.get_next(0)) == (499, None)


def test_tls_and_a_password_are_used_and_their_faults_explained(tmp_path):
    path = tmp_path / "password"
    with Broker(password="open sesame") as broker:

        def twin_with(password, **settings):
            path.write_text(f"{password}\r\n")
            endpoint = f"localhost:{broker.tls_port}"
            return Subscriber(
                Settings("mqtt", endpoint=endpoint, username="arm", password_file=path, **settings)
            )

        with twin_with("open sesame", ca_file=broker.certificate) as twin:
            assert arrives(twin, broker)
        with twin_with("wrong", ca_file=broker.certificate) as twin:
            problem(twin, "check username and password_file")
        with twin_with("open sesame", tls="true") as twin:
            problem(twin, "failed the TLS handshake")
        with twin_with("open sesame") as twin:
            problem(twin, "this tls setting")

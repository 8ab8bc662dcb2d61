import hashlib
import hmac
import json

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.signing import read_key
from support.harness import Harness, entry, moved

KEY = bytes(range(32))


def signed(message, key=KEY):
    body = json.dumps(message).encode()
    return body + b"\n" + hmac.new(key, body, hashlib.sha256).hexdigest().encode()


class Guarded(Harness):
    def __init__(self, folder):
        (folder / "key").write_text(KEY.hex() + "\n")
        super().__init__(key_file=str(folder / "key"))
        self.lift = entry("L", moved(self.tool(), (0, 0, 0.05)))

    def deliver(self, datagram, port=40_000):
        answer = self.receiver.handle(datagram, ("127.0.0.1", port), self.now)
        self.tick()
        return answer

    def nonce(self):
        body, _, signature = self.deliver(signed({"type": "ee_state_request"})).rpartition(b"\n")
        assert signature.decode() == hmac.new(KEY, body, hashlib.sha256).hexdigest()
        return json.loads(body)["nonce"]


@pytest.fixture
def harness(tmp_path):
    return Guarded(tmp_path)


@pytest.mark.parametrize(
    "forge",
    [
        lambda message: json.dumps(message).encode(),
        lambda message: signed(message, b"another key"),
        lambda message: signed(message).replace(b"{", b"{ ", 1),
        lambda message: signed(message)[:-64] + signed(message)[-64:].upper(),
        lambda message: signed(message) + b"\n",
    ],
    ids=["unsigned", "wrong key", "altered", "upper case", "trailing newline"],
)
def test_what_is_not_rightly_signed_gets_no_answer_and_does_nothing(harness, forge):
    packet = harness.operator.packet(harness.lift, nonce=harness.nonce())
    for message in (
        packet,
        {"type": "ee_state_request"},
        {"v": 1, "type": "ee_targets", "estop": 1},
    ):
        assert harness.deliver(forge(message)) is None
    assert (harness.state, harness.joint_travel()) == ("idle", 0.0)
    assert harness.receiver.refusals() == {"bad_signature": 3}


@pytest.mark.parametrize("session", [{}, {"session_id": "a"}])
@pytest.mark.parametrize("after", [0.6, 6.0, 11.0])
def test_a_recording_moves_nothing_whenever_and_wherever_it_is_played(harness, session, after):
    home, nonce = entry("L", harness.tool()), harness.nonce()
    recording = [
        signed(harness.operator.packet(harness.lift, nonce=nonce, **session)) for _ in range(30)
    ]
    for datagram in recording:
        harness.deliver(datagram)
    assert harness.joint_travel() > 0.02
    harness.deliver(signed(harness.operator.packet(home, nonce=nonce, **session)))
    harness.wait(after)
    harness.nonce()
    harness.mark()
    for datagram in recording:
        harness.deliver(datagram, port=40_009)
    assert (harness.state, harness.joint_travel()) == ("timed_out", 0.0)


def test_a_nonce_changes_every_5_s_and_is_honoured_for_10(harness):
    first = harness.nonce()
    harness.wait(4.9)
    assert harness.nonce() == first
    harness.wait(4.9)
    assert harness.nonce() != first
    harness.deliver(signed(harness.operator.packet(nonce=first)))
    assert harness.state == "tracking"
    harness.wait(0.3)
    harness.deliver(signed(harness.operator.packet(nonce=first)))
    harness.deliver(signed(harness.operator.packet()))
    assert harness.receiver.refusals() == {"bad_nonce": 2}


def test_a_signed_stop_needs_no_nonce(harness):
    assert b'"estopped"' in harness.deliver(signed({"v": 1, "type": "ee_targets", "estop": 1}))
    assert harness.state == "estopped"


def test_keygen_writes_a_private_key_and_never_overwrites_one(tmp_path, capsys):
    path = tmp_path / "teleop.key"
    assert main(["keygen", str(path)]) == 0
    text = path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    assert len(bytes.fromhex(text)) == 32
    assert main(["keygen", str(path)]) == 2
    assert path.read_text() == text
    assert "exists" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_saved_on_windows_is_the_same_key(tmp_path, encoding):
    (tmp_path / "key").write_bytes(f"{KEY.hex().upper()}\r\n".encode(encoding))
    assert read_key(tmp_path / "key") == KEY


@pytest.mark.parametrize("text", ["", "secret", "abcd"])
def test_a_file_that_is_no_key_is_refused(tmp_path, text):
    (tmp_path / "key").write_text(text)
    with pytest.raises(TeleopError, match="keygen"):
        read_key(tmp_path / "key")

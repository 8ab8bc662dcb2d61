"""Texts that do not fit in an answer beside the poses."""

import json

import pytest

from aim_teleop_ros.link import signing
from aim_teleop_ros.link.terms import Remark
from support.desk import Desk
from support.harness import Harness

KEY = bytes.fromhex("5a" * 32)


@pytest.fixture
def signed(tmp_path):
    (tmp_path / "key").write_text(KEY.hex())
    return Harness(key_file=str(tmp_path / "key"))


@pytest.mark.parametrize("word", ["remark", "größer", "遅い"])
@pytest.mark.parametrize("count", range(20, 27))
def test_a_text_is_cut_between_words_and_says_so(signed, word, count):
    signed.converter.remarks = (Remark("slow_loop", "x" * count + f" {word}" * 40),)
    request = signing.sign(b'{"type":"ee_state_request"}', KEY)
    answer = signed.receiver.handle(request, ("127.0.0.1", 7), signed.now)
    assert len(answer) <= 1200
    assert json.loads(signing.verified(answer, KEY))["message"].endswith(f" {word}...")


def test_a_sender_shows_the_whole_message_and_follows_changes_to_its_end(signed):
    desk = Desk(signed, key=KEY)
    for ticks in (12, 34):
        text = "Something is the matter. " * 8 + f"The loop makes {ticks} ticks a second"
        signed.converter.remarks = (Remark("slow_loop", text),)
        desk.wait(0.7)
        assert text in desk.session.answer.message
    signed.converter.remarks = (Remark("slow_loop", "Another thing is the matter. " * 8),)
    desk.until(lambda: "Another" in desk.session.answer.message)
    assert "ticks" not in desk.session.answer.message

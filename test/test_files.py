"""Files as people type them."""

from typing import Literal

import pytest

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format
from aim_teleop_ros.parameter_file import read_parameter_file

CLEAN = "/**:\n  ros__parameters:\n    timeout: 0.25\n    port: 6000\n    assume_clutch: true\n"


def read(tmp_path, data):
    (tmp_path / "p.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_parameter_file(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        f"# réglages\n{CLEAN}".encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.25", "25e-2").replace("6000", "6e3"),
        CLEAN.replace("0.25", '"0.25"').replace("6000", "'6000'").replace("true", '"True"'),
        CLEAN.replace("6000", "06000"),
        CLEAN + "    start_type_description_service: true\n    qos_overrides: {/tf: {}}\n",
        CLEAN.replace("/**", "/cell/ee_targets_ingress")
        + "other_node:\n  ros__parameters: {x: 1}\n",
    ],
)
def test_a_variant_reads_as_the_clean_file(tmp_path, data):
    assert read(tmp_path, data) == {"timeout": 0.25, "port": 6000, "assume_clutch": True}


def section(node, timeout):
    return f"{node}: {{ros__parameters: {{timeout: {timeout}}}}}\n"


def test_a_file_for_two_stacks_gives_each_its_own_values(tmp_path):
    (path := tmp_path / "p.yaml").write_text(
        section("/**", 1) + section("/a/arm_ik", 0.1) + section("/b/**", 0.2)
    )
    assert [read_parameter_file(path, each)["timeout"] for each in "ab"] == [0.1, 0.2]


@pytest.mark.parametrize(("typed", "between"), [('"0.2"', ""), (0.2, section("/**", 1))])
def test_nodes_agree_on_a_value_despite_quotes_or_a_wildcard(tmp_path, typed, between):
    text = section("/pose_filter", typed) + between + section("/arm_ik", 0.2)
    assert read(tmp_path, text) == {"timeout": 0.2}


def test_a_list_of_one_empty_text_is_ross_way_to_write_an_empty_list(tmp_path):
    assert read(tmp_path, CLEAN + "    frame_aliases: ['']\n")["frame_aliases"] == ()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CLEAN.replace("timeout", "timeuot"), "timeuot is not a known key; did you mean timeout"),
        (CLEAN.replace("timeout", "on"), "on is not a known key"),
        (CLEAN.replace("0.25", "250"), "timeout is 250; expected 0.05 to 5 s"),
        (CLEAN.replace("0.25", "0,25"), "timeout is '0,25'; expected 0.05 to 5 s"),
        (CLEAN.replace("0.25", ".nan"), "timeout is nan"),
        (CLEAN + "    port: 1\n", "line 6: port is given twice"),
        (CLEAN.replace("    port", "\tport"), "line 4: .*spaces, not tabs"),
        (
            section("/pose_filter", 0.2) + section("/arm_ik", 0.5),
            "timeout is 0.2 for /pose_filter but 0.5 for /arm_ik; .*the same",
        ),
        ("timeout: 0.25\n", "no parameters .*ros__parameters"),
        ("a: " + "[" * 30 + "]" * 30, "nested deeper than the limit of 20"),
        ("a: " + "[" * 600, "nested deeper"),
        ("a: &a [*a]", "nested deeper"),
        (b"\x7fELF\0\0\0\1", "not a text file"),
        (b"#" * (files.MAX_BYTES + 1), "larger than the limit of 1 MiB"),
    ],
    ids=range(14),
)
def test_a_fault_gets_the_file_the_key_and_the_cure(tmp_path, data, words):
    with pytest.raises(TeleopError, match=f"p.yaml: {words}"):
        read(tmp_path, data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["é", "{}\n", "p@$$w0rd!#%&*\n", "x: “a” £5\n", "a: 1 # 20°\n"])
def test_a_file_as_short_as_a_password_is_not_misread(tmp_path, text, encoding):
    (tmp_path / "short").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "short") == text


def test_a_utf_8_file_that_was_added_to_in_windows_1252_keeps_both_parts(tmp_path):
    (tmp_path / "mixed").write_bytes("a: Größe 齿轮\n".encode() + "b: “20°” é\n".encode("cp1252"))
    assert files.read_data(tmp_path / "mixed") == {"a": "Größe 齿轮", "b": "“20°” é"}


def test_a_secret_is_read_as_utf_8_exactly_and_any_other_encoding_is_refused(tmp_path):
    (path := tmp_path / "password").write_bytes(" pä\xa0ss \r\n".encode("utf-8-sig"))
    assert files.read_secret(path) == " pä\xa0ss "
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        path.write_bytes("päss".encode(encoding))
        with pytest.raises(TeleopError, match="password: not UTF-8 text; save it as UTF-8"):
            files.read_secret(path)


def test_a_mapping_that_overrides_what_it_merges_can_itself_be_merged(tmp_path):
    (tmp_path / "m.yaml").write_text("a: [[&a {x: 1, y: 1}, &b {<<: *a, x: 2}]]\nc: {<<: *b, y: 3}")
    assert files.read_data(tmp_path / "m.yaml") == {
        "a": [[{"x": 1, "y": 1}, {"x": 2, "y": 1}]],
        "c": {"x": 2, "y": 3},
    }


class Joint(Format, frozen=True):
    at: float
    mode: Literal["free", "insert"] = "free"
    range: tuple[float, float] | None = None


def test_a_choice_may_be_in_any_case_and_a_quoted_number_in_any_spelling():
    read = files.convert({"at": "+.5", "mode": "INSERT"}, Joint, "f")
    assert read == Joint(0.5, "insert")


@pytest.mark.parametrize(
    ("elbow", "words"),
    [
        ({}, "elbow.at is missing; add it"),
        ({"at": "inf"}, "elbow.at is 'inf'; expected a number"),
        ({"at": True}, "elbow.at is True; expected a number"),
        ({"at": 0, "mod": 1}, "elbow.mod is not a known key; did you mean mode?"),
        ({"at": 0, "mode": "Spin"}, "elbow.mode is 'Spin'; expected one of free, insert"),
        ({"at": 0, "range": "null"}, "elbow.range is 'null'; expected a list of 2 values"),
        ({"at": 0, "range": [0, None]}, "elbow.range[1] is empty; expected a number"),
        (3, "elbow is 3; expected keys with values"),
    ],
)
def test_a_fault_under_a_name_of_the_users_own_gives_that_name(elbow, words):
    with pytest.raises(TeleopError) as error:
        files.convert({"wrist": {"at": 0}, "elbow": elbow}, dict[str, Joint], "f")
    assert str(error.value) == f"f: {words}"

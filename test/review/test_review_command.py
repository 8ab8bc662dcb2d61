"""`aim-teleop review`, as a user runs it."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.review.rules import BAG_RULES, SOURCE_RULES
from aim_teleop_ros.review.series import Series
from support import bags
from support.browser import chromium

CHECKOUT = Path(__file__).parents[2]
FAULTY = """\
import math
def f(a, b, tilt_deg):
    if gain == 0.1:
        return math.acos(a * b)
    return math.sin(tilt_deg)
"""


@pytest.fixture
def review(capsys, tmp_path, monkeypatch):
    """Gives the exit code, and the JSON or else the error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main(["review", *map(str, arguments), "--json"])
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if printed.out else printed.err

    return run


def too_far(path="bag", **options):
    records = bags.topic(
        "/joint_command", bags.times(2), lambda t: bags.joints(t, shoulder=1.5 + t / 2)
    )
    return bags.write_bag(path, records + options.pop("extra", bags.description()), **options)


def rules(data):
    return [each["rule"] for each in data["findings"]]


def test_findings_are_grouped_and_each_gives_place_principle_failure_and_fix(tmp_path, capsys):
    (tmp_path / "arm.py").write_text(FAULTY)
    assert main(["review", str(tmp_path)]) == 1
    groups = re.split(
        r"^(?:Critical|Warning|Suggestion) \(1\)\n", capsys.readouterr().out, flags=re.M
    )
    for group, line in zip(groups[1:], (5, 4, 3), strict=True):
        assert f"arm.py:{line} " in group
        assert re.findall(r"^    (\w+) ", group, re.M) == ["Code", "Failure", "Principle", "Fix"]


def test_only_a_critical_finding_fails_unless_asked_otherwise(review):
    Path("arm.py").write_text(FAULTY.replace("tilt_deg", "tilt"))
    assert review("arm.py")[0] == 0
    assert review("arm.py", "--fail-on", "warning")[0] == 1


@pytest.mark.parametrize(
    "source",
    [
        "math.sin(a_deg)  # review: ignore[degrees-as-radians] it is a hash",
        "# review: ignore[float-equality, degrees-as-radians] it is a hash\n# of sorts\nmath.sin(a_deg)",
        "f(\n    math.sin(a_deg),\n)  # Review: ignore [degrees-as-radians]: it is a hash",
    ],
)
def test_a_comment_with_a_reason_silences_that_finding_only(review, source):
    Path("arm.py").write_text(f"{source}\nmath.cos(b_deg)\n")
    _, data = review("arm.py")
    assert [each["reason"] for each in data["silenced"]] == ["it is a hash"]
    assert "b_deg" in data["findings"][0]["failure"] and len(data["findings"]) == 1


@pytest.mark.parametrize(
    "comment, note",
    [
        ("# review: ignore[degrees-as-radians]", "this silences nothing"),
        ("# review: ignore because", "this silences nothing"),
        ("# review: ignore[degree-as-radian] why", "did you mean degrees-as-radians?"),
    ],
)
def test_a_faulty_silence_silences_nothing_and_says_so(review, comment, note):
    Path("arm.py").write_text(f"math.sin(a_deg)  {comment}\n")
    code, data = review("arm.py")
    assert code == 1 and note in data["notes"][0]


def test_a_bags_finding_is_silenced_by_a_file_in_it_for_the_time_given(review):
    silence = too_far() / "review.yaml"
    silence.write_text("ignore:\n- {rule: joint-limit, topic: /joint_command, reason: a test rig}")
    code, data = review("bag")
    assert (code, data["silenced"][0]["reason"]) == (0, "a test rig")
    silence.write_text("ignore:\n- {rule: joint-limit, end: 1.5, reason: a test rig}")
    assert review("bag")[0] == 1
    silence.write_text("ignore:\n- {rule: joint-limit}")
    assert review("bag") == (
        2,
        "error: bag/review.yaml: ignore[0].reason is missing; expected why the finding does not matter\n",
    )


@pytest.mark.parametrize(
    "broken", ["def g(:\n    pass\n", "def g():\n    x = (1,\n", "print 'old'\n"]
)
def test_a_syntax_error_is_named_and_the_rest_is_reviewed(review, broken):
    Path("arm.py").write_text(FAULTY + broken + "def h(): return math.cos(90)\n")
    _, data = review("arm.py")
    assert [each["line"] for each in data["findings"]] == [5, 6 + broken.count("\n"), 4, 3]
    assert re.match(r"arm.py:[67]: syntax error: ", data["notes"][0])


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from([*FAULTY.splitlines(), "(", "'''", "\tx", "@a", "class A:", "\f", "é"])
    )
)
def test_no_jumble_of_source_is_a_crash(review, lines):
    Path("arm.py").write_text("\n".join(lines))
    code, data = review("arm.py")
    assert code in (0, 1) or "syntax error" in data


def test_limits_come_from_urdf_where_the_bag_has_none(review):
    too_far(extra=[])
    code, data = review("bag")
    assert code == 0 and "pass --urdf" in data["notes"][0]
    Path("arm.urdf").write_text(bags.URDF)
    assert rules(review("bag", "--urdf", "arm.urdf")[1]) == ["joint-limit"]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_truncated_bag_with_no_metadata_gives_its_findings_and_is_not_changed(review, storage):
    (too_far(storage=storage) / "metadata.yaml").unlink()
    (file,) = Path("bag").iterdir()
    whole = file.read_bytes()
    # The cut is among the messages. MCAP ends in its index, and sqlite3 may end in statistics.
    end = int(len(whole) * 0.7) if storage == "mcap" else whole.rindex(b"shoulder")
    file.write_bytes(cut := whole[:end])
    code, data = review("bag")
    assert (code, rules(data)) == (1, ["joint-limit"])
    assert "has no metadata.yaml" in data["notes"][0] and "is truncated" in data["notes"][1]
    assert [each.read_bytes() for each in Path("bag").iterdir()] == [cut]


def test_an_unknown_type_is_named_and_the_rest_is_reviewed(review):
    import sqlite3

    too_far(
        storage="sqlite3", extra=[*bags.description(), (1, "/odd", bags.message("std_msgs/Bool"))]
    )
    with sqlite3.connect("bag/bag.db3") as database:
        database.execute("UPDATE topics SET type = 'acme/msg/Odd' WHERE name = '/odd'")
    _, data = review("bag")
    assert rules(data) == ["joint-limit"]
    assert re.search(r"1 message.* on /odd .* unknown type acme/msg/Odd", data["notes"][0])


@pytest.mark.parametrize(
    "arguments, error",
    [
        (["nowhere"], "nowhere: no such file or folder"),
        (["empty"], "holds no Python file and no bag"),
        (["old.bag"], "convert a ROS 1 bag"),
        (["junk.mcap"], "is not an MCAP file"),
        (["arm.py", "--html", "arm.py"], "expected the name of the page"),
        (["arm.py", "--urdf", "arm.py"], "arm.py: "),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(review, arguments, error):
    Path("empty").mkdir()
    for name in ("old.bag", "junk.mcap", "arm.py"):
        Path(name).write_text(FAULTY)
    code, printed = review(*arguments)
    assert code == 2 and error in printed and printed.count("\n") == 1
    assert Path("arm.py").read_text() == FAULTY


def test_a_folder_of_ros_1_bags_gets_the_hint_that_one_of_them_gets(review):
    Path("old/monday").mkdir(parents=True)
    for name in ("old/monday/a.bag", "old/b.bag.active"):
        Path(name).write_text("#ROSBAG V2.0\n")
    code, printed = review("old")
    assert code == 2 and "rosbags-convert" in printed and printed.count("\n") == 1
    code, printed = review("old", too_far("run"))
    assert code == 1 and "and 1 more" in printed["notes"][0]


def test_html_with_no_name_is_printed_into_a_pipe_but_written_to_a_new_file_on_a_terminal(review):
    Path("arm.py").write_text("x = 1\n")
    command = ["aim-teleop", "review", "arm.py", "--html"]
    assert subprocess.check_output(command).lower().startswith(b"<!doctype html>")
    Path("review.html").write_text("mine")
    screen, terminal = os.openpty()
    assert subprocess.run(command, stdout=terminal, stderr=terminal, timeout=30).returncode == 0
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert "wrote review-2.html" in shown and "<" not in shown
    assert Path("review-2.html").read_text().lower().startswith("<!doctype html>")
    assert Path("review.html").read_text() == "mine"


def test_a_folder_is_searched_for_bags_and_scripts_but_not_in_build_output(review):
    too_far("work/runs/one")
    for name in ("work/scripts/arm", "work/install/arm.py", "work/.venv/arm.py"):
        Path(name).parent.mkdir()
        Path(name).write_text("#!/usr/bin/env python3\n" + FAULTY)
    Path("work/install/COLCON_IGNORE").touch()
    assert review("work", "work/scripts")[1]["reviewed"] == {
        "source_files": 1,
        "bags": ["work/runs/one"],
    }


def test_it_imports_no_ros(tmp_path):
    check = (
        "import sys, aim_teleop_ros.cli as cli; sys.modules.update(rclpy=None, aim_teleop=None);"
        f"sys.exit(cli.main(['review', {str(too_far(tmp_path / 'bag'))!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert done.returncode == 1 and "[joint-limit]" in done.stdout


def test_the_page_draws_every_kind_of_plot_and_loads_nothing(review):
    from playwright.sync_api import sync_playwright

    bags.write_bag("run", bags.session(2))
    Path("arm.py").write_text("math.sin(a_deg)  # <img src=x> é")
    review("run", "arm.py", "--html", "page.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url := Path("page.html").resolve().as_uri())
        assert "<img src=x> é" in page.inner_text("article")
        for heading in ("Target against actual", "Joint speeds", "Timing", "State"):
            line = page.locator(f"h3:text-is('{heading}') + section path.line").first
            assert line.bounding_box()["width"] > 300
    assert requests == [url]


def test_in_each_plot_the_lines_can_be_told_apart_and_every_finding_is_marked(review):
    swinging = [f"{side}_joint{n}" for n in range(6) for side in ("left", "right")]
    parked = {f"wheel{n}": n / 4 for n in range(14)}

    def state(t):
        return bags.joints(t, **parked, **{j: math.sin(t + n) for n, j in enumerate(swinging)})

    def tick(t):
        return bags.tick(t, round(t * 100), budget=0.01, duration=0.009 if t == 1 else 0.001)

    records = bags.topic("/joint_states", bags.times(2), state)
    bags.write_bag("run", records + bags.topic("/teleop/tick", bags.times(2), tick))
    _, data = review("run", "--html", "page.html")
    assert [each["severity"] for each in data["findings"]] == ["suggestion"]
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path("page.html").resolve().as_uri())
        plots = page.locator("figure:has(svg)").all()
        for plot in plots:
            lines = plot.locator("path.line:not(.wanted)")
            colours = lines.evaluate_all("all => all.map(each => getComputedStyle(each).stroke)")
            assert len({*colours} - {"none"}) == plot.locator(".legend span").count()
            assert plot.locator(".mark.suggestion").is_visible()
        legends = [plot.locator("p.legend").inner_text().split() for plot in plots]
        assert legends[:2] == [swinging[0::2], swinging[1::2]]
        assert "wheel13 at 3.25" in plots[1].locator("details").text_content()
        assert page.locator("figure:has(path.bound) .legend").inner_text().count("budget") == 1


@given(st.integers(0, 19_999))
@settings(max_examples=5)
def test_a_plot_stays_small_and_keeps_its_spike(spike):
    series = Series()
    for index in range(20_000):
        series.add(index / 10, 9.0 if index == spike else index % 3)
    assert len(series.points()) <= 1200 and (spike / 10, 9.0) in series.points()


def test_progress_shows_only_once_the_work_is_long(capsys):
    clock = [0.0]
    with progress(lambda: clock[0]) as show:
        for clock[0], share in ((0.5, 0.1), (1.5, 0.3), (2.0, 0.4), (7.0, 0.9)):
            show("run", share)
    assert capsys.readouterr().err == "reading run: 30%\nreading run: 90%\n"


def test_this_projects_source_has_no_critical_or_warning_finding(review):
    code, data = review(CHECKOUT / "aim_teleop_ros", CHECKOUT / "launch", "--fail-on", "warning")
    assert (code, data["notes"]) == (0, []), data["findings"]


def test_the_manual_lists_every_rule_with_its_severity():
    manual = (CHECKOUT / "docs" / "review.md").read_text()
    listed = dict(re.findall(r"^\| `([a-z-]+)` \| (Critical|Warning|Suggestion) \|", manual, re.M))
    assert listed == {
        name: rule.severity.title() for name, rule in (SOURCE_RULES | BAG_RULES).items()
    }

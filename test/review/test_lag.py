"""The lag from the hand, in made-up bags in which it is known."""

import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.bags.lag.fit import delay
from aim_teleop_ros.cli import main
from support import bags
from support.driven_bag import DRIVE_LAG, driven

RELEASED = Path(__file__).parents[1] / "released" / "files" / "bag"
TURN = Rotation.from_euler("zx", [50, 20], degrees=True)  # of the hand's frame, in the world


def circle(t):
    """At 16 cm/s. A turn of its frame looks just like a delay."""
    return 0.05 * np.array([math.cos(3.2 * t), math.sin(3.2 * t), 0.0])


def reaches(t):
    return np.array([0.0, 0.06, 0.02]) * math.tanh(3 * math.sin(2 * t))


def run(
    hand=circle,
    lags=lambda t: (0.04, 0.13),
    seconds=6,
    rate=60,
    packet=lambda t: {},
    arm=lambda t: {},
    follows=lambda t, point: point,
    stamp=lambda t: t,
    stack="",
    frame=lambda t: TURN,
):
    """The records of a left arm that trails `hand` by `lags`, and of a right one at rest."""
    chance, records = random.Random(1), []
    for seq, t in enumerate(bags.times(seconds, rate)):
        t += chance.uniform(0, 0.004)
        fields = {"mode": "free", "pose": bags.pose(*hand(t))} | arm(t)
        arms = [{"id": "L", "mode": fields["mode"], "pose": fields["pose"]}]
        arms.append({"id": "R", "mode": "free", "pose": bags.pose()})
        targets = bags.targets(stamp(t), seq, stack + "desk", arms=arms, **packet(t))
        records.append((t + 0.001, f"/{stack}teleop/targets", targets))
    for t in bags.times(seconds, 25):
        left = {"id": "L", "mode": "free", "following": True} | arm(t)
        left.pop("pose", None)
        for name, lag in zip(("commanded", "measured"), lags(t), strict=True):
            left[name] = bags.pose(
                *np.add(follows(t, TURN.apply(hand(t - lag))), (0.5, 0.2, 1 - lag / 20))
            )
        right = {"id": "R", "mode": "free", "following": True}
        right |= {"commanded": bags.pose(), "measured": bags.pose()}
        header = bags.header(stamp(t), stack + "world")
        status = bags.message(
            "aim_teleop/TeleopStatus", header=header, state="tracking", arms=[left, right]
        )
        records.append((t + 0.001, f"/{stack}teleop/status", status))
        if (turn := frame(t)) is not None:
            rotation = dict(zip("xyzw", turn.as_quat(), strict=True))
            link = {"header": header, "child_frame_id": "desk", "transform": {"rotation": rotation}}
            records.append((t, "/tf", bags.message("tf2_msgs/TFMessage", transforms=[link])))
    return records


@pytest.fixture
def lags_of(tmp_path, capsys):
    def review(records):
        main(["review", str(bags.write_bag(tmp_path / "run", records)), "--json"])
        return json.loads(capsys.readouterr().out)["lags"]

    return review


def milliseconds(lag, key="median"):
    return [1e3 * lag[each][key] for each in ("to_command", "to_tool")]


def tremor(t):
    return np.array([random.Random(f"{t}{axis}").gauss(0, 0.001) for axis in "xyz"])


def moved_aside(t):
    return np.add(circle(t), (0.2 * (t > 3), 0, 0))


AS_PLANTED = {
    "a circle in a turned frame": {},
    "reaches at 30 packets a second": {"hand": reaches, "rate": 30},
    "packets that are published in a batch, whose times may cross": {
        "packet": lambda t: {"age": 0.018 * (round(t * 60) % 20 == 0)}
    },
    "a namespace": {"stack": "cell/"},
    "a trembling hand": {"arm": lambda t: {"pose": bags.pose(*circle(t) + tremor(t))}},
    "a simulator at a third of real time, whose clock goes in steps": {
        "stamp": lambda t: round(t / 3 * 60) / 60 - bags.EPOCH
    },
    "a hand that is moved aside with the clutch released": {
        "arm": lambda t: {"pose": bags.pose(*moved_aside(t)), "following": not 2.9 < t < 3.1},
        "packet": lambda t: {"clutch": not 2.9 < t < 3.1, "engage_count": int(t > 3)},
    },
    "a reset, which anchors the hand afresh": {
        "arm": lambda t: {"pose": bags.pose(*moved_aside(t))},
        "packet": lambda t: {"reset_count": int(t > 3)},
    },
    "a long spell of clamping": {
        "lags": lambda t: (0.3, 0.4) if t < 4 else (0.04, 0.13),
        "arm": lambda t: {"clamped": ["joint_limit"] * (t < 4)},
    },
    "a long travel": {
        "lags": lambda t: (0.3, 0.4) if t < 4 else (0.04, 0.13),
        "arm": lambda t: {"mode": "travel" if t < 4 else "free"},
    },
    "insert, which follows only along the tool": {
        "arm": lambda t: {"mode": "insert"},
        "follows": lambda t, point: point * (0.1, 0.1, 1),
    },
    "a gap that closes after engaging": {
        "follows": lambda t, point: np.add(point, (max(0.0, 0.25 - 0.15 * t), 0, 0))
    },
}


@pytest.mark.parametrize("case", AS_PLANTED)
def test_the_planted_lags_are_found(lags_of, case):
    left, _ = lags_of(run(**AS_PLANTED[case]))
    for key in ("low", "median", "high"):
        assert milliseconds(left, key) == pytest.approx([40, 130], abs=3)
    assert 1 < left["to_tool"]["motion"] < 6
    assert left["namespace"] == "/" + AS_PLANTED[case].get("stack", "")


def test_a_lag_that_changes_shows_in_the_range(lags_of):
    left, _ = lags_of(run(lags=lambda t: (0.04, 0.13 if t < 6.2 else 0.8), seconds=9))
    assert milliseconds(left) + milliseconds(left, "high") == pytest.approx(
        [40, 130, 40, 800], 0.01
    )


@pytest.mark.parametrize(
    "options, why",
    [
        ({"hand": lambda t: tremor(t) / 2}, "moved too little"),
        ({"hand": lambda t: np.array([0.05 * t, 0, 0])}, "moved too little"),  # as an offset would
        ({"follows": lambda t, point: point * 0}, "did not repeat the hand's motion"),
        ({"follows": lambda t, point: point / 2}, "did not repeat the hand's motion"),
        ({"follows": lambda t, point: point * math.nan}, "did not repeat the hand's motion"),
        ({"arm": lambda t: {"mode": "rotate"}}, "never led it"),
        ({"frame": lambda t: None}, "does not place the frame 'desk'"),
        ({"frame": lambda t: Rotation.from_rotvec([0, 0, t / 9])}, "'desk' moved under the hand"),
    ],
)
def test_no_figure_is_given_that_would_mean_nothing(lags_of, options, why):
    left, _ = lags_of(run(seconds=4, **options))
    for lag in (left["to_command"], left["to_tool"]):
        assert lag["median"] is None and why in lag["unknown"]


def test_the_text_and_the_page_give_the_lags(tmp_path, capsys):
    page = tmp_path / "page.html"
    main(["review", str(bags.write_bag(tmp_path / "run", run())), "--html", str(page)])
    for text in (capsys.readouterr().out, page.read_text()):
        left, right = text.split("arm L")[1].split("arm R")
        assert " 40 ms (" in left.replace(">", " ") and "130 ms (" in left
        assert right.count("the hand moved too little to tell") == 2
    assert "Lag from the hand to the measured tool" in page.read_text()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-0.05, 1.0), st.floats(0.8, 3.0), st.floats(0, 6), st.integers(30, 250))
def test_any_delay_of_a_wandering_hand_is_found_to_two_milliseconds(lag, pace, phase, rate):
    def path(times, late):
        angles = pace * np.outer(times - late, [1.0, 1.62, 2.3]) + phase
        return np.column_stack([times, 0.05 * np.sin(angles) + late])

    hand, follower = path(np.arange(0, 5, 1 / rate), 0.0), path(np.arange(2, 4, 0.04), lag)
    assert delay(hand, follower) == pytest.approx(lag, abs=0.002)


def test_a_released_bag_of_one_short_steady_move_says_that_it_cannot_tell(capsys):
    main(["review", str(RELEASED), "--json"])
    left, right = json.loads(capsys.readouterr().out)["lags"]
    assert "moved too little" in left["to_tool"]["unknown"]
    assert "never led it" in right["to_tool"]["unknown"]


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def slow_circle(t):
    return 0.04 * np.array([math.cos(1.5 * t) - 1, math.sin(1.5 * t), 0.0])


def test_a_replay_gives_the_lag_of_another_filter_beside_the_recorded_ones(tmp_path, capsys):
    """A first-order lag delays a slow motion by its time constant: 75 ms for the default filter."""
    bag = bags.write_bag(tmp_path / "run", driven(slow_circle, 4.2))
    recorded = printed(capsys, "review", bag)["lags"][0]
    assert milliseconds(recorded) == pytest.approx([75, 75 + 1e3 * DRIVE_LAG], abs=6)
    for changes, expected in (((), 0.075), (("position_time_constant:=0.02",), 0.02)):
        lag = printed(capsys, "replay", bag, "--offline", *changes)["lags"][0]
        assert lag["to_replayed_command"]["median"] == pytest.approx(expected, abs=0.004)
        assert (lag["to_command"], lag["to_tool"]) == (recorded["to_command"], recorded["to_tool"])
    main(["replay", str(bag), "--offline"])
    assert f"replayed               {milliseconds(recorded)[0]:.0f} ms" in capsys.readouterr().out


def test_a_frame_on_a_driven_torso_counts_as_it_stood_at_the_engage(lags_of):
    records = run(frame=lambda t: Rotation.from_euler("z", 0.1 * t) * TURN)
    for _, topic, each in records:
        if topic == "/tf":
            each.transforms[0].child_frame_id = "torso"
        elif topic == "/teleop/targets":
            each.header.frame_id = "torso"
        else:
            each.torso_state = "moving"
    assert milliseconds(lags_of(records)[0]) == pytest.approx([40, 130], abs=3)


def test_linked_hands_get_no_lag_since_each_tool_follows_both(lags_of):
    assert lags_of(run(packet=lambda t: {"linked": True}))[0]["to_command"]["median"] is None

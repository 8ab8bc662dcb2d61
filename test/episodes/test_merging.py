"""Exporting several collections as one dataset, and keeping some layouts apart for validation."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

from aim_teleop_ros.episodes.collection import Cell, OpenCollection
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.episodes.export.selection import Source
from aim_teleop_ros.episodes.export.splitting import split
from aim_teleop_ros.episodes.notes import Notes
from aim_teleop_ros.resources import CONFIG
from support.demonstrations import episodes, exported, some_episodes
from support.episodes import record, recording_in


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    return some_episodes(tmp_path_factory.mktemp("days") / "monday", [1, 2, 3])


@pytest.fixture(scope="module")
def tuesday(monday):
    return some_episodes(monday.with_name("tuesday"), [1, 2, 4], "seat it again", moves=2.5)


def in_scene(folder, scene="", robot="r1", **details):
    """A collection of one episode, in a scene with no parts."""
    (path := folder.with_suffix(".yaml")).write_text(scene or "{}")
    with recording_in(folder, cell=Cell(robot, str(path)), **details) as recording:
        recording.keep(record(recording, cameras=()))
    return folder


def test_collections_merge_in_order_and_no_layout_is_in_both_splits(monday, tuesday, tmp_path):
    out = tmp_path / "out"
    assert episodes("export", monday, tuesday, "--no-images", "--val", "30%", "-o", out) == 0
    training, validation = exported(out), exported(out / "val")
    names = [f"{day}/episode_000{n}" for day in ("monday", "tuesday") for n in (1, 2, 3)]
    assert sorted([*training, *validation]) == names and len(validation) == 2
    assert list(training) == sorted(training)
    starts = [
        {tuple(table["observation.environment_state"][0]) for table in each.values()}
        for each in (training, validation)
    ]
    assert starts[0].isdisjoint(starts[1])
    for folder, tables in ((out, training), (out / "val", validation)):
        info, stats = (
            json.loads((folder / f"meta/{name}.json").read_text()) for name in ("info", "stats")
        )
        rows = {
            key: np.concatenate([it[key] for it in tables.values()])
            for key in ("index", "task_index")
        }
        assert list(rows["index"]) == list(range(info["total_frames"])) and stats["action"][
            "count"
        ] == [len(rows["index"])]
        assert info["splits"] == {"train": f"0:{len(tables)}"}
        tasks = pq.read_table(folder / "meta/tasks.parquet")["task"].to_pylist()
        for name, table in tables.items():
            assert tasks[table["task_index"][0]] == (
                "seat it" if "monday" in name else "seat it again"
            )
    assert (out / "features.json").read_text() == (out / "val/features.json").read_text()


def test_scenes_with_other_parts_merge_with_pictures_each_drawn_in_its_own(tmp_path, capsys):
    camera = "cameras: [{name: eye, xyz: [3, 0, 5], size: [32, 32]}]\n"
    wall = "obstacles: [{name: wall, box: [0.1, 2, 2], xyz: [3.3, 0, 5], colour: [%s]}]"
    days = [
        in_scene(tmp_path / name, camera + wall % rgb)
        for name, rgb in (("red", "1, 0, 0"), ("blue", "0, 0, 1"))
    ]
    assert episodes("export", *days, "-o", tmp_path / "out") == 0
    entries = pq.read_table(tmp_path / "out/meta/episodes")
    assert np.reshape(entries["stats/observation.images.eye/mean"].to_pylist(), (2, 3)).argmax(
        axis=1
    ).tolist() == [0, 2]


def so101(folder):
    OpenCollection(folder, Cell("so101", "block_in_bin")).close()
    return folder


def longer_tool(folder):
    profile = yaml.safe_load((CONFIG / "robots/r1.yaml").read_text())
    urdf = (CONFIG / "robots/r1.urdf").read_text()
    joint = urdf.index('<joint name="left_arm_joint3"')
    origin = urdf.index('xyz="', joint) + 5
    folder.with_suffix(".urdf").write_text(f"{urdf[:origin]}0.351{urdf[urdf.index(' ', origin) :]}")
    (path := folder.with_suffix(".json")).write_text(
        json.dumps(profile | {"urdf": f"{folder}.urdf", "scene": "none"})
    )
    OpenCollection(folder, Cell(str(path), "none")).close()
    return folder


@pytest.mark.parametrize(
    ("make", "options", "why"),
    [
        (so101, [], "their robots differ in their joints"),
        (longer_tool, [], "the links or the tool of arm L"),
        (in_scene, ["--no-images"], "their scenes have different parts"),
        (
            lambda folder: in_scene(folder, "cameras: [{name: top, size: [64, 48]}]"),
            [],
            "and the other drawn pictures from top (64 x 48)",
        ),
        (lambda folder: in_scene(folder, sim="none"), [], "and the other no pictures"),
    ],
    ids=["joints", "links", "parts", "cameras", "pictures"],
)
def test_collections_that_do_not_fit_are_refused_by_name(
    monday, tmp_path, capsys, make, options, why
):
    other = make(tmp_path / "other")
    assert episodes("export", monday, other, *options, "-o", tmp_path / "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{monday} and {other} do not fit" in line and why in line
    assert not list(tmp_path.glob("*out*"))


def test_a_collection_named_twice_and_a_split_of_one_layout_are_refused(monday, tmp_path, capsys):
    (tmp_path / "link").symlink_to(monday)
    assert episodes("export", monday, tmp_path / "link", "-o", tmp_path / "out") == 2
    assert (
        episodes(
            "export", some_episodes(tmp_path / "same", [5, 5]), "--val", 0.5, "-o", tmp_path / "out"
        )
        == 2
    )
    twice, same = capsys.readouterr().err.splitlines()
    assert "named twice" in twice and "the same layout" in same


@pytest.mark.parametrize("seed", range(20))
def test_a_split_keeps_each_layout_whole_and_comes_near_its_share(seed):
    """Repeats of a layout differ by how far the part has settled, and may have any seed."""
    chance, sources = random.Random(seed), {}
    share, is_known = chance.uniform(0.05, 0.5), seed % 4 > 0
    for layout in range(chance.randint(2, 60)):
        for _ in range(chance.randint(1, 3) if is_known else 1):
            x, turn = 0.01 * (layout // 2) + chance.uniform(-5e-5, 5e-5), 0.2 * (layout % 2)
            pose = (
                x,
                0.0,
                chance.uniform(0.9, 0.901),
                *chance.choice([1, -1]) * np.array([np.cos(turn), 0, 0, np.sin(turn)]),
            )
            parts = {"cube": tuple(map(float, pose))} if is_known else {}
            notes = Notes("", len(sources) * is_known, chance.uniform(5, 9), parts, {}, ())
            path = Path(f"episode_{len(sources)}")
            sources[path] = layout, Source(None, Episode.of(path, notes, {}))
    given = [source for _, source in sources.values()]
    training, validation = split(given, share)
    layouts = [{sources[it.episode.path][0] for it in each} for each in (training, validation)]
    assert training and validation and layouts[0].isdisjoint(layouts[1])
    assert (
        len(training) + len(validation) == len(given)
        and abs(len(validation) - share * len(given)) < 3
    )
    assert split(given[::-1], share)[1] == validation[::-1]


def test_a_webcams_pictures_beside_a_simulator_do_not_join_a_real_robots(tmp_path, capsys):
    for folder, sim in (("real", "none"), ("practice", "mujoco"), ("real", "mujoco")):
        with recording_in(
            tmp_path / folder, cell=Cell("r1", "none"), sim=sim, cameras="external"
        ) as recording:
            recording.keep(record(recording, cameras=("head",)))
    assert episodes("export", tmp_path / "real", tmp_path / "practice", "-o", tmp_path / "out") == 2
    assert "from head beside a simulated robot" in capsys.readouterr().err
    assert episodes("export", tmp_path / "real", "-o", tmp_path / "out") == 0
    assert list(exported(tmp_path / "out")) == ["real/episode_0001"]

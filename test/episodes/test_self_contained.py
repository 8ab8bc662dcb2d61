"""A collection holds its own robot, scene and meshes, and one of release 0.1.0 still opens."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import trimesh

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.bags.writing import BagWriter
from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.collection import Cell, Collection, OpenCollection
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot.mesh_files import read_mesh
from aim_teleop_ros.ros.launch import replay
from support.episodes import collection_of, record, recording_in
from support.meshed import box, write_robot

RELEASED = Path(__file__).parents[1] / "released/files/0.1.0/collection"
PLAIN = {"cameras": ()}
ACME = """
urdf: arm-main/urdf/arm.urdf.xacro
xacro_args: {stroke: 0.03}
arms: {L: {joints: [j1, j2, j3, j4, j5, j6], tool: l6}}
"""
MESHED = """
obstacles:
  - {name: painted, mesh: art/painted.obj, xyz: [0.5, 0, 0]}
  - {name: model, xyz: [0.5, 0.3, 0], shapes: [{mesh: art/model.gltf}]}
"""


def run(*words):
    return main(["episodes", *map(str, words)])


def rows_of(folder, out, *options):
    assert run("export", folder, "--no-images", "-o", out, *options) == 0
    return pq.read_table(out / "data").to_pydict()


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def meshes_of(robot, scene):
    shapes = [*robot.urdf.shapes, *(each for body in scene.obstacles for each in body.visuals)]
    found = [read_mesh(each.file) for each in shapes if each.kind == "mesh"]
    return [(each.vertices.tolist(), each.colours.tolist()) for each in found]


def test_a_moved_collection_has_its_xacro_robot_and_every_mesh_with_its_side_files(tmp_path):
    (art := (source := tmp_path / "source") / "art").mkdir(parents=True)
    write_robot(source)
    cube = box((0.1, 0.1, 0.1))
    text = cube.export(file_type="obj").replace("\nf ", "\nusemtl red\nf ", 1)
    (art / "painted.obj").write_text(f"mtllib red paint.mtl\n{text}")
    (art / "red paint.mtl").write_text("newmtl red\nKd 1 0 0\nmap_Bump ../secret.txt\n")
    (source / "secret.txt").write_text("not to be shared")
    for name, data in trimesh.exchange.gltf.export_gltf(cube.apply_scale(0.5)).items():
        (art / name).write_bytes(data)
    (source / "robot.yaml").write_text(ACME)
    (source / "scene.yaml").write_text(MESHED)
    cell = Cell.of(str(source / "robot.yaml"), str(source / "scene.yaml"))
    expected = meshes_of(*cell.load())
    OpenCollection(tmp_path / "demos", cell).close()
    shutil.rmtree(source)
    moved = Collection((tmp_path / "demos").rename(tmp_path / "elsewhere"))
    robot, scene = moved.cell.load()
    assert meshes_of(robot, scene) == expected and len(expected) == 11
    assert robot.urdf.joints["a"].upper == 0.03 and robot.mesh_warnings() == []
    stored = contents(moved.folder)
    assert any(name.endswith("red paint.mtl") for name in stored)
    assert not any("secret" in name for name in stored)
    OpenCollection(tmp_path / "more", moved.cell).close()
    assert Collection(tmp_path / "more").identity == moved.identity


def test_editing_or_deleting_the_scene_changes_no_export_and_an_edited_one_is_refused(tmp_path):
    scene, demos = Path(shutil.copy(CONFIG / "scenes/one_gear.yaml", tmp_path)), tmp_path / "demos"
    with recording_in(demos, cell=(cell := Cell("r1", str(scene)))) as recording:
        recording.keep(record(recording, **PLAIN))
    scene.write_text(f"# Only a comment is new.\n{scene.read_text()}")
    OpenCollection(demos, cell).close()
    scene.write_text(scene.read_text().replace("planet", "moon"))
    with pytest.raises(TeleopError, match="a different scene"):
        OpenCollection(demos, cell)
    scene.unlink()
    rows = rows_of(demos.rename(tmp_path / "moved"), tmp_path / "out", "--include", "failed")
    assert rows["observation.environment_state"][0][9:12] == pytest.approx([0.58, -0.22, 0.9])


def test_a_change_to_the_stored_copy_is_found(tmp_path, capsys):
    stored = Path(Collection(collection_of(tmp_path, ("a", PLAIN))).cell.scene)
    stored.write_text(stored.read_text().replace("0.0315", "0.04"))
    assert run("export", tmp_path, "-o", tmp_path / "out") == 2
    assert "scene.json has changed" in capsys.readouterr().err


def test_foreign_misnamed_noteless_and_cut_episodes_are_each_named_and_the_rest_work(
    tmp_path, capsys
):
    demos = collection_of(tmp_path / "demos", *[("a", PLAIN)] * 4)
    with recording_in(tmp_path / "other", cell=Cell("r1", "none")) as recording:
        recording.keep(record(recording, **PLAIN))
    (tmp_path / "other/episode_0001").rename(demos / "episode_0009")
    (demos / "episode_0002").rename(demos / "day2_episode_0001")
    (demos / "episode_0003/episode.json").unlink()
    os.truncate(demos / "episode_0004/episode_0.mcap", 3000)
    assert run("list", demos) == 0
    listed = capsys.readouterr().out
    rows = rows_of(demos, tmp_path / "out", "--include", "failed")
    said = capsys.readouterr().out
    for words in (
        "episode_0009: it was recorded with another robot, scene or mesh",
        "day2_episode_0001: it is not named as an episode; rename it to episode_0010",
        "episode_0003: it has no episode.json",
    ):
        assert words in listed and words in said
    assert "left out episode_0004" in said and "4 left out" in said
    assert set(rows["episode_index"]) == {0}


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(RELEASED, tmp_path / "old"))


def edit_notes(episode, **changes):
    notes = json.loads((episode / "episode.json").read_text())
    (episode / "episode.json").write_text(json.dumps(notes | changes))


def test_reading_an_old_collection_writes_nothing_and_upgrading_it_loses_nothing(old, tmp_path):
    before = contents(old)
    rows = rows_of(old, tmp_path / "first")
    assert contents(old) == before
    assert run("upgrade", old) == run("upgrade", old) == 0
    after = contents(old)
    for name, data in before.items():
        if name.endswith(".json"):
            assert json.loads(data).items() <= json.loads(after[name]).items()
        else:
            assert after[name] == data
    assert Path(Collection(old).cell.scene).is_relative_to(old)
    assert rows_of(old, tmp_path / "second") == rows


def test_an_old_episode_keeps_its_verdict_unless_it_began_with_the_goals_met(old):
    shutil.copytree(old / "episode_0002", old / "episode_0003")
    edit_notes(old / "episode_0002", goals={"planet seated": False})
    seated = {"carrier": [0.6, 0, 0.9, 1, 0, 0, 0], "planet": [0.6, -0.054, 0.909, 1, 0, 0, 0]}
    edit_notes(old / "episode_0003", parts=seated)
    collection = Collection(old)
    assert [collection.notes(each).why_not for each in collection.episodes()] == [
        "",
        "not met at the end: planet seated",
        "the goals were already met at the start",
    ]


def rewrite_bag(episode, keeps=lambda channel, seconds: True, **details):
    bag, notes = Bag(episode), (episode / "episode.json").read_bytes()
    heard = list(bag.messages())
    shutil.rmtree(episode)
    writer = BagWriter(episode, bag.details | details, "episode")
    for channel, time, data in heard:
        if keeps(channel, (time - heard[0][1]) / 1e9):
            writer.write(Topic(channel.topic, channel.type), time, channel.current(data))
    writer.close()
    (episode / "episode.json").write_bytes(notes)


def test_old_episodes_with_a_gap_or_from_another_scene_are_found_too(old):
    shutil.copytree(old / "episode_0002", old / "episode_0003")
    rewrite_bag(old / "episode_0002", lambda _, seconds: not 2.01 < seconds < 6.79)
    rewrite_bag(old / "episode_0003", scene="gearbox")
    collection = Collection(old)
    assert "no joint states for 4.8 s, from 2.0 s" in collection.notes(old / "episode_0002").damage
    assert collection.problems() == [
        "episode_0003: it was recorded with scene:=gearbox; move it to that collection"
    ]


def test_the_drawings_in_an_old_episode_of_a_real_robot_do_not_count_as_its_pictures(old):
    rewrite_bag(old / "episode_0001", sim="none")
    notes = Collection(old).notes(old / "episode_0001")
    assert (notes.pictures, notes.cameras, notes.succeeded) == ("none", {}, True)


def test_a_replay_starts_the_episodes_own_robot_scene_and_layout(old, monkeypatch):
    def note(given):
        parameters = json.loads(Path(given["params_file"]).read_text())["/**"]["ros__parameters"]
        started.append((Cell(parameters["robot"], parameters["scene"]).load()[1], given["seed"]))
        return []

    started = []
    monkeypatch.setattr(replay.teleop, "launch_actions", note)
    edit_notes(old / "episode_0001", seed=7)
    assert run("upgrade", old) == 0
    replay.launch_actions({"bag": str(old / "episode_0001/episode_0.mcap")})
    assert [(scene.part_names, seed) for scene, seed in started] == [(["carrier", "planet"], "7")]


def test_a_replay_that_never_left_home_is_as_far_off_as_the_recorded_tool_went():
    from aim_teleop_ros.episodes.replaying import furthest_from

    there_and_back = np.outer([0.0, 0.1, 0.2, 0.1, 0.0], [0, 0, 1])
    assert furthest_from(there_and_back, [(0.0, 0.0, 0.0)] * 9) == pytest.approx(0.2)
    assert furthest_from(there_and_back, [(0, 0, 0.0), (0, 0, 0.2)]) < 0.001

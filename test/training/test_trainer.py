"""The `train` and `serve` verbs, and the verbs that take a model, with a few seconds of training."""

import base64
import io
import json
import os
import re
import shutil
import threading

import av
import msgpack
import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.evaluation import Conditions, trial
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.ros.launch.viewers import viewer_actions
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.training import fitting, pictures
from aim_teleop_ros.training.dataset import read_datasets
from aim_teleop_ros.training.frames import frames_of
from aim_teleop_ros.training.whole import landmarks_of
from aim_teleop_ros.visuomotor.model import load_model
from aim_teleop_ros.visuomotor.running import Policy
from aim_teleop_ros.visuomotor.serving import listening
from support.episodes import collection_of
from support.lessons import BRIEFLY, CELL, WHERE, lesson, verb
from support.processes import Process

VIDEO = "videos/observation.images.front/chunk-000/file-001.mp4"
CROWD = [{"name": f"p{n}", "sphere": 0.005, "xyz": [0.3, n / 50 - 0.2, 0.005]} for n in range(21)]
TABLE = "data/chunk-000/file-001.parquet"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = lesson(tmp_path_factory.mktemp("lesson"), seeds=(1, 2, 1_000_007))
    assert verb("train", folder / "dataset", "-o", folder / "model", *BRIEFLY) == 0
    return folder


def weights_in(model):
    return (model / "weights.safetensors").read_bytes()


def refusal(capsys, *words):
    capsys.readouterr()
    assert verb(*words) == 2
    (line,) = (each for each in capsys.readouterr().err.splitlines() if "%" not in each)
    return line


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_model_is_json_and_safetensors_and_was_not_trained_on_the_test_seed(folder):
    assert sorted(os.listdir(folder / "model")) == [
        "features.json",
        "model.json",
        "weights.safetensors",
    ]
    assert json.loads((folder / "model/model.json").read_text())["seeds"] == [[1, 2]]
    features = json.loads((folder / "model/features.json").read_text())
    assert (features["cameras"], features["parts"], features["action"]) == (["front"], [], "poses")


def test_a_served_model_drives_the_robot_as_it_does_from_its_folder(folder):
    with Process("aim-teleop", "serve", folder / "model", "--port", 0) as server:
        server.wait_for_output("serving at")
        policies = Policy(server.output.split()[-1]), Policy.named(str(folder / "model"))
        served, own = (
            trial(each, CELL, Conditions(1.0, films_failures=True), 5) for each in policies
        )
    assert served == own and served.why_not.startswith("block is")
    first, *_, last = (f.to_ndarray() for f in av.open(io.BytesIO(own.clip)).decode(video=0))
    assert np.abs(first.astype(int) - last).max() > 50


def test_the_report_has_the_rate_a_map_and_a_clip_of_each_failure(folder, tmp_path, capsys):
    model, page = shutil.copytree(folder / "model", tmp_path / "<b>model"), tmp_path / "report.html"
    layouts = "--first-seed", 2, "--seeds", 2, "--seconds", 1
    assert verb("evaluate", model, *WHERE, *layouts, "--vary-looks", "--html", page) == 0
    assert "trained on 1 of these seeds" in capsys.readouterr().out
    text = page.read_text()
    assert "0 of 2 succeeded: 0% (95% confidence: 0% to 66%)" in text and "<b>model" not in text
    assert (
        re.findall(r'href="#seed-(\d+)"', text)
        == re.findall(r'id="seed-(\d+)"', text)
        == ["2", "3"]
    )
    clips = (
        av.open(io.BytesIO(base64.b64decode(each))) for each in re.findall('base64,(.*?)"', text)
    )
    first, second = (next(each.decode(video=0)).to_ndarray(format="rgb24") for each in clips)
    assert first.shape == (240, 320, 3) and np.abs(first.astype(int) - second).mean() > 5
    assert "ends in .html" in refusal(capsys, "evaluate", model, "--html", model / "model.json")


def test_after_ctrl_c_the_same_command_ends_with_the_same_weights(
    folder, tmp_path, monkeypatch, capsys
):
    def counted(seed, name, step=0):
        drawn.append((name, step))
        if (name, step) == ("controller", 5) and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        return generator(seed, name, step)

    generator, drawn, stopped = fitting.generator, [], []
    monkeypatch.setattr(fitting, "generator", counted)
    monkeypatch.setattr(fitting, "_SAVE_EVERY", 0.0)
    words = "train", folder / "dataset", "-o", tmp_path / "model", *BRIEFLY
    assert verb(*words) == 130
    assert "not fully trained" in refusal(capsys, "evaluate", tmp_path / "model")
    assert "begun with another --seed" in refusal(capsys, *words, "--seed", 1)
    drawn.clear()
    assert verb(*words) == 0 and drawn[0] == ("controller", 5)
    assert weights_in(tmp_path / "model") == weights_in(folder / "model")
    assert "never overwritten" in refusal(capsys, *words)


def test_a_round_corrects_new_layouts_and_leaves_the_first_model_as_it_was(
    folder, tmp_path, capsys
):
    before, better = weights_in(folder / "model"), tmp_path / "better"
    further = "--from", folder / "model", "--demos", folder / "one", "--rounds", 1
    assert verb("train", folder / "dataset", "-o", better, *further, *BRIEFLY) == 0
    said = capsys.readouterr().out
    assert "1 more have test seeds" in said and "round 1: 0 of 2 training layouts" in said
    assert load_model(better).design.seeds == ((1, 4),)
    assert weights_in(folder / "model") == before != weights_in(better)


def test_a_dataset_with_no_poses_of_parts_or_cameras_trains_too(folder, tmp_path, capsys):
    dataset = shutil.copytree(folder / "dataset", tmp_path / "real")
    labels = ["parts.pose", "cameras.pose", "robot.joint"]
    for each in dataset.glob("data/*/*"):
        pq.write_table(pq.read_table(each).drop_columns(labels), each)
    features = json.loads((dataset / "meta/info.json").read_text())["features"]
    edit(
        dataset / "meta/info.json", features={k: v for k, v in features.items() if k not in labels}
    )
    edit(dataset / "sources.json", pictures="real")
    assert verb("train", dataset, "-o", tmp_path / "model", *BRIEFLY) == 0
    assert "with no labels" in capsys.readouterr().out
    assert trial(
        Policy.named(str(tmp_path / "model")), CELL, Conditions(0.5), 1
    ).why_not.startswith("block")
    assert "the camera front" in refusal(
        capsys, "train", folder / "dataset", dataset, "-o", tmp_path / "x"
    )


def test_the_labels_lie_on_the_block_in_recorded_and_in_redrawn_pictures(folder):
    model, dataset = load_model(folder / "model"), read_datasets([folder / "dataset"])
    frames, marks = (
        frames_of(dataset, model.features),
        landmarks_of(dataset, model.features, model.design),
    )
    rows, views, pixels = pictures.sample(
        dataset, frames, model.design.crops, marks, 0.005, 3, print
    )
    early = np.flatnonzero(frames.number[rows] < 25)  # before the gripper hides it
    middles = pixels[early, 0, 4:7].mean(axis=1)  # of the corners of its top
    red, green, blue = views["front"][early, *middles.astype(int).T[::-1]].T.astype(float)
    assert (red > 1.15 * np.maximum(green, blue)).all()
    assert len(early) > 10 and {0, 1} <= {*early % 5} and np.ptp(middles, axis=0).max() > 6


BAD_DATASETS = {
    "missing": (shutil.rmtree, "is not a dataset"),
    "empty": (lambda d: edit(d / "sources.json", episodes=[]), "has no episodes"),
    "foreign": (lambda d: (d / "features.json").unlink(), "is not a dataset"),
    "older": (lambda d: shutil.rmtree(d / "cell"), "export it again"),
    "no pictures": (lambda d: edit(d / "features.json", cameras=[]), "has no pictures"),
    "other camera": (lambda d: edit(d / "features.json", cameras=["top"]), "different cameras"),
    "only tests": (
        lambda d: edit(d / "sources.json", episodes=[{"seed": 1000001}]),
        "test layouts",
    ),
    "cut table": (lambda d: cut(d / TABLE), "file-001.parquet cannot be read"),
    "lost table": (lambda d: (d / TABLE).unlink(), "it is missing"),
    "cut video": (lambda d: cut(d / VIDEO), "file-001.mp4 cannot be read"),
    "other video": (
        lambda d: shutil.copy(d / VIDEO.replace("001", "000"), d / VIDEO),
        "does not hold",
    ),
    "many parts": (lambda d: edit(d / "cell/scene.json", goals=[], parts=CROWD), "up to 20"),
    "cut info": (lambda d: cut(d / "meta/info.json"), "info.json"),
    "cut robot": (lambda d: cut(d / "cell/robot.urdf"), "robot.urdf"),
}


@pytest.mark.parametrize("kind", BAD_DATASETS)
def test_a_bad_dataset_gets_one_line_and_leaves_no_model(folder, tmp_path, capsys, kind):
    spoil, words = BAD_DATASETS[kind]
    spoil(dataset := shutil.copytree(folder / "dataset", tmp_path / "dataset"))
    assert words in refusal(capsys, "train", dataset, "-o", tmp_path / "model", *BRIEFLY)
    assert not list(tmp_path.glob("model/*"))


def rewrite(model, change):
    path = model / "weights.safetensors"
    safetensors.numpy.save_file(change(safetensors.numpy.load_file(path)), path)


BAD_MODELS = {
    "missing": (shutil.rmtree, "is not a model"),
    "foreign": (lambda m: (m / "model.json").rename(m / "config.json"), "is not a model"),
    "empty": (lambda m: (m / "weights.safetensors").write_bytes(b""), "is damaged"),
    "cut": (lambda m: cut(m / "weights.safetensors"), "is damaged"),
    "pickle": (
        lambda m: (m / "weights.safetensors").write_bytes(b"cos\nabort\n(tR."),
        "is damaged",
    ),
    "other weights": (lambda m: rewrite(m, lambda _: {"w": np.ones(3, "f")}), "does not fit"),
    "nan": (lambda m: rewrite(m, lambda w: {k: v * np.nan for k, v in w.items()}), "not finite"),
    "cut design": (lambda m: cut(m / "model.json"), "model.json"),
    "later": (lambda m: edit(m / "model.json", version=2), "version"),
    "wide crop": (
        lambda m: edit(m / "model.json", crops={"front": [0, 0, 999, 9]}),
        "crop of front",
    ),
    "joints": (lambda m: edit(m / "features.json", action="joints"), "does not fit"),
}


@pytest.mark.parametrize("kind", BAD_MODELS)
def test_a_bad_model_gets_one_line_from_each_verb(folder, tmp_path, capsys, kind):
    spoil, words = BAD_MODELS[kind]
    spoil(model := shutil.copytree(folder / "model", tmp_path / "model"))
    train = "train", folder / "dataset", "-o", tmp_path / "x", "--from"
    for command in (["evaluate"], ["serve"], ["send", "policy"], train):
        assert words in refusal(capsys, *command, model)


@pytest.mark.parametrize(
    ("cameras", "words"),
    [
        ("[{name: top, xyz: [0.2, 0, 1]}]", "needs the camera front, which the scene lacks"),
        ("[{name: front, xyz: [0.2, 0, 1]}]", "the xyz of camera front"),
    ],
)
def test_a_model_is_refused_by_name_for_other_cameras(folder, tmp_path, capsys, cameras, words):
    scene = tmp_path / "scene.yaml"
    scene.write_text((CONFIG / "scenes/block_in_bin.yaml").read_text() + f"cameras: {cameras}")
    assert words in refusal(
        capsys, "evaluate", folder / "model", "--robot", "so101", "--scene", scene
    )
    values = {"console": "true", "console_port": "8080", "console_script": str(folder / "model")}
    with pytest.raises(PolicyError, match=words):
        viewer_actions(values, "", Parameters(robot="so101", scene=str(scene)), cameras=["front"])


def test_a_model_is_refused_for_another_robot_even_by_a_sender_that_knows_only_the_joints(
    folder, tmp_path, capsys
):
    assert "for the robot so101" in refusal(
        capsys, "evaluate", folder / "model", "--scene", "one_gear"
    )
    for name in ("so101.yaml", "so101.urdf"):
        (tmp_path / name).write_text(
            (CONFIG / "robots" / name).read_text().replace("wrist_roll", "twist")
        )
    cell = Cell(str(tmp_path / "so101.yaml"), "block_in_bin")
    with pytest.raises(PolicyError, match=r"to wrist_roll, but this robot's are .* to twist"):
        trial(Policy.named(str(folder / "model")), cell, Conditions(1.0), 1)


def test_rounds_refuse_demonstrations_of_another_scene_before_training(folder, tmp_path, capsys):

    collection_of(tmp_path / "demos", ("another task", {}))
    words = "train", folder / "dataset", "-o", tmp_path / "model"
    assert "has another robot" in refusal(capsys, *words, "--demos", tmp_path / "demos")
    assert "--rounds needs --demos" in refusal(capsys, *words, "--rounds", 1)
    assert "--effort is nan" in refusal(capsys, *words, "--effort", "nan")
    assert not (tmp_path / "model").exists()


def test_the_server_refuses_a_web_page_a_wrong_key_and_a_bad_request_and_goes_on(folder, capsys):
    with listening(load_model(folder / "model"), "127.0.0.1", 0, "secret") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port, key = server.socket.getsockname()[1], {"Authorization": "Api-Key secret"}
        url = f"ws://127.0.0.1:{port}"
        for headers, origin in (
            ({}, None),
            ({"Authorization": "Api-Key x"}, None),
            (key, "http://a.test"),
        ):
            with pytest.raises(InvalidStatus):
                connect(url, additional_headers=headers, origin=origin, proxy=None)
        for request, words in (
            (b"\xc1", "not valid"),
            (msgpack.packb({}), "needs observation.state"),
        ):
            with connect(url, additional_headers=key, proxy=None) as client:
                assert msgpack.unpackb(client.recv())["cameras"] == ["front"]
                client.send(request)
                assert words in client.recv()
        assert "cannot listen" in refusal(capsys, "serve", folder / "model", "--port", port)


def test_a_frame_that_a_small_dataset_gives_several_times_has_its_picture_each_time(folder):
    model, dataset = load_model(folder / "model"), read_datasets([folder / "dataset"])
    frames, rows = frames_of(dataset, model.features), np.array([3, 3, 3])
    views = {"front": np.zeros((3, 120, 160, 3), np.uint8)}
    pictures._decode(dataset, frames, rows, model.design.crops, views, print)
    assert views["front"][-1].any() and (views["front"] == views["front"][-1]).all()

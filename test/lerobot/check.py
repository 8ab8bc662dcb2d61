"""An export in the real LeRobot, whose environment .ci/lerobot names in AIM_TELEOP_LEROBOT."""

import os
from pathlib import Path

import numpy as np
import pytest

from aim_teleop_ros.cli import main
from support.episodes import ASKED_SPEED, CAMERAS, MEASURED_SPEED, bar_at, collection_of
from support.isolation import free_port
from support.makers import CHECKOUT
from support.operated import operated
from support.processes import Process
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)
TASKS = ("seat it", "mets-le en place ⚙")
LOAD = """
import sys, numpy
from lerobot.datasets.lerobot_dataset import LeRobotDataset
dataset = LeRobotDataset("local/demos", root=sys.argv[1], video_backend="pyav")
frames = [dataset[n] for n in range(len(dataset))]
assert dataset.meta.stats["action"]["q99"].shape == (14,)
numpy.savez(sys.argv[2], **{key: numpy.array([each[key] for each in frames]) for key in frames[0]})
"""


def lerobot(program, *words):
    unset = (f"--unset={name}" for name in ("PYTHONPATH", "LD_LIBRARY_PATH"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "WANDB_MODE": "disabled"}
    return Process(
        "env", *unset, Path(os.environ["AIM_TELEOP_LEROBOT"], "bin", program), *words, env=offline
    )


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lerobot")
    collection_of(folder / "demos", *((task, {"drivers": ("policy", "person")}) for task in TASKS))
    words = ["export", folder / "demos", "--include", "failed", "-o", folder / "dataset"]
    assert main(["episodes", *map(str, words)]) == 0
    return folder / "dataset"


def test_every_state_action_task_and_frame_is_loaded_right(dataset, tmp_path):
    with lerobot("python", "-c", LOAD, dataset, tmp_path / "frames.npz") as run:
        assert run.wait(600) == 0
    loaded, steps = np.load(tmp_path / "frames.npz"), np.tile(np.arange(20), 2)
    rest = [1.9, -1.2, 0.1, 1, 0.2, 1, 0.4, 1.9, -1.2, -0.1, -1, -0.2]
    states = [[-0.4 + MEASURED_SPEED * n / 20, *rest, 1] for n in steps]
    actions = [[-0.4 + ASKED_SPEED * (n + 1) / 20, *rest, 0.25] for n in steps]
    assert loaded["observation.state"] == pytest.approx(np.array(states), abs=1e-6)
    assert loaded["action"] == pytest.approx(np.array(actions), abs=1e-6)
    assert loaded["task"].tolist() == [task for task in TASKS for _ in range(20)]
    assert loaded["intervention"].ravel().tolist() == (steps >= 9).tolist()
    for camera in CAMERAS:
        assert [
            bar_at(np.moveaxis(each, 0, 2)) for each in loaded[f"observation.images.{camera}"]
        ] == steps.tolist()


def test_act_trains_on_it_and_its_checkpoint_drives_the_robot_through_the_example(
    dataset, tmp_path
):
    options = {
        "dataset.repo_id": "local/demos",
        "dataset.root": dataset,
        "dataset.video_backend": "pyav",
        "output_dir": tmp_path / "train",
        "trackio.enable": "false",
        "steps": 4,
        "batch_size": 2,
        "num_workers": 0,
        "policy.type": "act",
        "policy.device": "cpu",
        "policy.push_to_hub": "false",
        "policy.pretrained_backbone_weights": "null",
        "policy.chunk_size": 20,
        "policy.n_action_steps": 20,
    }
    with lerobot("lerobot-train", *(f"--{name}={value}" for name, value in options.items())) as run:
        assert run.wait(600) == 0
    checkpoint, port = tmp_path / "train/checkpoints/last/pretrained_model", free_port()
    example = CHECKOUT / "examples/lerobot_server.py"
    with lerobot("python", example, checkpoint, dataset, "--port", port) as server:
        server.wait_for_output("serving at", 300)
        with operated(cameras="true", scene="one_gear") as robot:
            robot.process.wait_for_output("drawing head")
            with Process(
                "aim-teleop", "send", "policy", f"ws://127.0.0.1:{port}", "--port", robot.port
            ) as sender:
                # In every frame that it was shown, the right gripper is asked to be a quarter open.
                wait_for(
                    lambda: abs(robot.joints["right_gripper_axis1"] - 0.01) < 0.002,
                    120,
                    lambda: sender.output,
                )
                assert robot.status.arms[0].mode == "joints"

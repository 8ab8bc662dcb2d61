"""Runs LeRobot's programs offline, in the environment that `.ci/lerobot` makes."""

import contextlib
import os
from pathlib import Path

from support.isolation import free_port
from support.makers import CHECKOUT
from support.processes import Process


def lerobot(program, *words):
    unset = (f"--unset={name}" for name in ("PYTHONPATH", "LD_LIBRARY_PATH"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "WANDB_MODE": "disabled"}
    return Process(
        "env", *unset, Path(os.environ["AIM_TELEOP_LEROBOT"], "bin", program), *words, env=offline
    )


def act_options(dataset, output, **more):
    """The words for `lerobot-train` that train ACT on the CPU, from a backbone with random weights."""
    options = {
        "dataset.repo_id": "local/demos",
        "dataset.root": dataset,
        "dataset.video_backend": "pyav",
        "output_dir": output,
        "trackio.enable": "false",
        "num_workers": 0,
        "policy.type": "act",
        "policy.device": "cpu",
        "policy.push_to_hub": "false",
        "policy.pretrained_backbone_weights": "null",
    }
    return [f"--{name}={value}" for name, value in (options | more).items()]


@contextlib.contextmanager
def served(output, dataset):
    """The address of the example's server, with the last checkpoint in `output`."""
    checkpoint, port = output / "checkpoints/last/pretrained_model", free_port()
    example = CHECKOUT / "examples/lerobot_server.py"
    with lerobot("python", example, checkpoint, dataset, "--port", port) as server:
        server.wait_for_output("serving at", 300)
        yield f"ws://127.0.0.1:{port}"

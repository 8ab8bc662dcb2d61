"""Serves a LeRobot checkpoint. Run it in LeRobot's own environment.

    pip install msgpack websockets
    python lerobot_server.py outputs/train/checkpoints/last/pretrained_model DATASET --port 8000

It asks for whole chunks, so it suits policies that look at one frame, as ACT does.
"""

import argparse
import json
from pathlib import Path

import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from openpi_server import serve_for_ever

IMAGES, PARTS = "observation.images.", "observation.environment_state"

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("checkpoint")
parser.add_argument(
    "dataset", type=Path, help="that it was trained on, which describes its features"
)
parser.add_argument("--port", type=int, default=8000)
args = parser.parse_args()

config = PreTrainedConfig.from_pretrained(args.checkpoint)
policy = get_policy_class(config.type).from_pretrained(args.checkpoint).eval()
before, after = make_pre_post_processors(policy.config, pretrained_path=args.checkpoint)
inputs, device = policy.config.input_features, torch.device(policy.config.device)
info = json.loads((args.dataset / "meta/info.json").read_text())


@torch.inference_mode()
def act(observation):
    wanted = {key: observation[key] for key in inputs}
    batch = before(prepare_observation_for_inference(wanted, device, observation["prompt"]))
    return after(policy.predict_action_chunk(batch))[0].numpy()


if (stored := args.dataset / "features.json").exists():  # An export of ours describes itself.
    metadata = json.loads(stored.read_text())
else:
    features = info["features"]
    metadata = {
        "action": "poses" if "tool.x" in features["action"]["names"][0] else "joints",
        "fps": info["fps"],
        "parts": [name[:-2] for name in features[PARTS]["names"][::9]] if PARTS in inputs else [],
    }
shapes = {key.removeprefix(IMAGES): inputs[key].shape for key in inputs if key.startswith(IMAGES)}
metadata["cameras"] = list(shapes)
metadata["sizes"] = {name: (width, height) for name, (_, height, width) in shapes.items()}
serve_for_ever(act, metadata, args.port)

"""A small policy in numpy. It sees the parts' true poses and no images, so it is of no use on a real
robot: it shows that a dataset can be learnt from. LeRobot trains the real policies.

    aim-teleop episodes export FOLDER --actions poses --no-images -o DATASET
    python numpy_policy.py train DATASET model.npz --symmetry planet 12
    python numpy_policy.py serve model.npz --port 8000

One network maps where each moving tool is, as seen from each part, to that tool's next second of
motion, as seen from itself. It knows no phases and no time.
"""

import argparse
import itertools
import json
import os
import sys
import threading
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from scipy.spatial.transform import Rotation

HORIZON, STRIDE, RUN = 20, 2, 8  # frames predicted; between two outputs; played before observing
WIDTH, BATCH = 160, 256
COPIES, SHIFT, TURN = 8, 0.005, 0.04  # copies of each frame, and their tools' noise in m and rad
SLIP = [0.004] * 3 + [0.03] * 6  # a carried part's noise, in m and in the elements of its axes
STEP = np.array([0.02] * 3 + [0.2] * 3 + [0.3], np.float32)  # m, rad and grip that count alike


def frames_of(numbers):
    """Return positions and rotation matrices from rows that hold a position and two axes."""
    x, y = numbers[..., 3:6], numbers[..., 6:9]
    return numbers[..., :3], np.stack([x, y, np.cross(x, y)], axis=-1)


def seen_from(turn, vectors):
    return np.einsum("...ji,...j->...i", turn, vectors)


def nearest_equivalent(part_turn, tool_turn, orders):
    """Turn each part about its z, in the steps of its symmetry, until its x is nearest the tool's."""
    x, y, _ = np.moveaxis(seen_from(part_turn, tool_turn[..., 0]), -1, 0)
    step = 2 * np.pi / orders
    angles = (step * np.round(np.arctan2(y, x) / step) * (orders > 1))[..., None]
    turns = Rotation.from_rotvec((angles * [0, 0, 1]).reshape(-1, 3)).as_matrix()
    return part_turn @ turns.reshape(*x.shape, 3, 3)


def inputs_of(tools, parts, orders):
    """Return the network's inputs. `tools` is rows x arms x 10, and `parts` is rows x parts x 9."""
    (tool, tool_turn), (part, part_turn) = frames_of(tools[:, :, None]), frames_of(parts[:, None])
    part_turn = nearest_equivalent(part_turn, tool_turn, orders)
    offset = seen_from(part_turn, tool - part)
    axes = [seen_from(part_turn, tool_turn[..., n]) for n in (0, 2)]
    toward = seen_from(tool_turn, part - tool)
    scales = [np.tanh(offset / 0.015), np.tanh(offset / 0.06), offset, toward]
    found = [*scales, *axes, tools[..., 2:3], tools[..., 9:]]
    return np.hstack([each.reshape(len(tools), -1) for each in found]).astype(np.float32)


def outputs_of(tools, ahead):
    """Return the network's training targets. `ahead` is rows x steps x arms x 10."""
    (tool, turn), (goal, goal_turn) = frames_of(tools[:, None]), frames_of(ahead)
    turns = np.einsum("...ji,...jk->...ik", turn, goal_turn)
    spin = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(goal.shape)
    moves = np.concatenate([seen_from(turn, goal - tool), spin, ahead[..., 9:]], axis=-1)
    return (moves / STEP).reshape(len(tools), -1).astype(np.float32)


def perturbed(tools, parts, chance):
    """Add noise to the tools and any held part, since demonstrations never show a recovery."""
    size = chance.uniform(0, 1.5, (*tools.shape[:2], 1))
    shift, spin = (size * chance.normal(0, s, (*tools.shape[:2], 3)) for s in (SHIFT, TURN))
    turn = Rotation.from_rotvec(spin.reshape(-1, 3)).as_matrix().reshape(*spin.shape, 3)

    def moved(poses, arm):
        rows = poses[:, :9].reshape(-1, 3, 3).copy()
        rows[:, 0] -= tools[:, arm, :3]
        rows = np.einsum("nij,nkj->nki", turn[:, arm], rows)
        rows[:, 0] += tools[:, arm, :3] + shift[:, arm]
        return rows.reshape(-1, 9)

    new_tools, new_parts = tools.copy(), parts.copy()
    for arm in range(tools.shape[1]):
        new_tools[:, arm, :9] = moved(tools[:, arm], arm)
        for n in range(parts.shape[1]):
            is_near = np.linalg.norm(parts[:, n, :3] - tools[:, arm, :3], axis=1) < 0.03
            is_held = is_near & (tools[:, arm, 9] < 0.85)
            new_parts[is_held, n] = moved(parts[:, n], arm)[is_held]
            # How a part lies in the fingers shows how the tool has moved, which is no guide to what is next.
            is_lifted = is_held & (parts[:, n, 2] > parts[:, n, 2].min() + 0.03)
            new_parts[is_lifted, n] += chance.normal(0, SLIP, (is_lifted.sum(), 9))
    return new_tools, new_parts


def read(dataset):
    """Return each frame's tools, parts and following actions, and the dataset's features."""
    import pyarrow.parquet as pq

    features, episodes = json.loads((dataset / "meta/info.json").read_text())["features"], []
    if (
        "observation.environment_state" not in features
        or "tool.x" not in features["action"]["names"][0]
    ):
        sys.exit("error: export it with --actions poses --no-images, from a scene that has parts")
    if "gripper" not in features["action"]["names"][-1]:
        sys.exit("error: this dataset moves the torso, and this example only arms; use LeRobot")
    for file in sorted(dataset.glob("data/*/*.parquet")):
        table = pq.read_table(file)
        tools, actions, parts = (
            np.stack(table[key].to_numpy()).reshape(len(table), -1, width)
            for key, width in (
                ("observation.state", 10),
                ("action", 10),
                ("observation.environment_state", 9),
            )
        )
        # Idle frames at the start would teach the policy to wait for ever.
        first = np.argmax(np.abs(actions - actions[0]).max(axis=(1, 2)) > 1e-3)
        ahead = np.arange(len(table))[:, None] + np.arange(STRIDE - 1, HORIZON, STRIDE)
        episodes.append(
            [x[first:] for x in (tools, parts, actions[np.minimum(ahead, len(table) - 1)])]
        )
    return *map(np.concatenate, zip(*episodes, strict=True)), features


def forward(layers, x):
    """Return the input of every layer, followed by the network's output."""
    found = [x]
    for n, (weights, bias) in enumerate(layers):
        x = x @ weights + bias
        found.append(x := x if n == len(layers) - 1 else np.maximum(x, 0))
    return found


def fit(x, y, steps, chance):
    """Train the network with Adam on the mean absolute error."""
    sizes = [x.shape[1], WIDTH, WIDTH, WIDTH, y.shape[1]]
    layers = [
        [chance.normal(0, a**-0.5, (a, b)).astype(np.float32), np.zeros(b, np.float32)]
        for a, b in itertools.pairwise(sizes)
    ]
    moments = [[[np.zeros_like(each) for _ in range(2)] for each in layer] for layer in layers]
    for step in range(steps):
        rows = chance.integers(len(x), size=BATCH)
        found = forward(layers, x[rows])
        error, rate = np.sign(found[-1] - y[rows]), 3e-3 * min((step + 1) / 200, 1 - step / steps)
        for layer, moment, given in zip(layers[::-1], moments[::-1], found[-2::-1], strict=True):
            slopes = given.T @ error, error.sum(axis=0)
            error = (error @ layer[0].T) * (given > 0)
            for values, (mean, square), slope in zip(layer, moment, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope + 1e-8 - square)
                values -= rate * mean / np.sqrt(square)
    return layers


def train(args):
    tools, parts, ahead, features = read(args.dataset)
    moving = np.flatnonzero(np.abs(ahead[:, -1] - tools)[..., :3].max(axis=(0, 2)) > 0.01)
    tools, ahead, chance = tools[:, moving], ahead[:, :, moving], np.random.default_rng(0)
    names = [name[:-2] for name in features["observation.environment_state"]["names"][::9]]
    orders = np.array([int(dict(args.symmetry).get(name, 1)) for name in names])
    copies = [perturbed(tools, parts, chance) for _ in range(COPIES)]
    x = np.vstack([inputs_of(*each, orders) for each in copies])
    y = np.vstack([outputs_of(each, ahead) for each, _ in copies])
    mean, spread = x.mean(axis=0), x.std(axis=0) + 0.02
    layers = fit((x - mean) / spread, y, args.steps, chance)
    settings = {"mean": mean, "spread": spread, "moving": moving, "parts": names, "orders": orders}
    np.savez(args.model, *itertools.chain(*layers), **settings)


def act(model, observation):
    """An arm that never moved in the dataset stays where it is."""
    state = observation["observation.state"].reshape(-1, 10).astype(float)
    parts, tools = (
        observation["observation.environment_state"].reshape(1, -1, 9),
        state[model["moving"]],
    )
    layers = [(model[f"arr_{n}"], model[f"arr_{n + 1}"]) for n in range(0, 8, 2)]
    x = (inputs_of(tools[None], parts, model["orders"]) - model["mean"]) / model["spread"]
    moves = forward(layers, x)[-1].reshape(-1, len(tools), 7) * STEP
    place, turn = frames_of(tools)
    spins = Rotation.from_rotvec(moves[..., 3:6].reshape(-1, 3)).as_matrix()
    turns = turn @ spins.reshape(-1, len(tools), 3, 3)
    places = place + np.einsum("aij,naj->nai", turn, moves[..., :3])
    actions = np.repeat(state[None], len(moves), axis=0)
    actions[:, model["moving"]] = np.concatenate(
        [places, turns[..., 0], turns[..., 1], moves[..., 6:]], -1
    )
    return actions.reshape(len(moves), -1).astype(np.float32)


def serve(args):
    from openpi_server import serve_for_ever

    model = dict(np.load(args.model))
    wants = {"action": "poses", "fps": 20 / STRIDE, "actions_to_run": RUN // STRIDE}
    if args.while_stdin:
        threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    wants["parts"] = model["parts"].tolist()
    serve_for_ever(lambda observation: act(model, observation), wants, args.port)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    verbs = parser.add_subparsers(required=True)
    training, serving = verbs.add_parser("train"), verbs.add_parser("serve")
    training.add_argument("dataset", type=Path)
    for each, run in ((training, train), (serving, serve)):
        each.add_argument("model", type=Path)
        each.set_defaults(run=run)
    training.add_argument("--steps", type=int, default=6000)
    training.add_argument(
        "--symmetry",
        nargs=2,
        action="append",
        default=[],
        metavar=("PART", "STEPS"),
        help="a part that looks the same after each of that many steps of a turn",
    )
    serving.add_argument("--port", type=int, default=8000)
    serving.add_argument("--while-stdin", action="store_true", help="end once stdin is closed")
    arguments = parser.parse_args()
    arguments.run(arguments)

"""Pressing an arm on a fixed slab at random, and what MuJoCo finds meanwhile."""

from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from support.feel import Feel, eased
from support.harness import entry, moved
from support.makers import rotation_vector

SLAB = str(Path(__file__).with_name("slab.yaml"))
STEADY = 30  # cycles of the simulator, over which a force must last to count as steady


class Pressed(NamedTuple):
    peak: float  # N
    steady: float  # N: the greatest mean over `STEADY` cycles, from 0.5 s after the first touch
    resting: float  # N when the hand has come to rest
    message: str  # the arm's, at that time
    released: float  # N, 1.5 s after the hand has let go
    wandered: float  # m that the tool has moved since it had 0.2 s to brake


def unit(vector):
    return np.asarray(vector, float) / np.linalg.norm(vector)


def jacobian(feel, point, link):
    """Of a point on that link, for the left arm's joints: 3 linear rows, and 3 angular ones."""
    model, rows = feel.world.model, np.zeros((2, 3, feel.world.model.nv))
    mujoco.mj_jac(model, feel.world.data, *rows, point, model.body(f"link:{link}").id)
    return rows.reshape(6, -1)[:, [model.joint(j).dofadr[0] for j in feel.model.arms["L"].joints]]


def place_slab(feel, point, facing, gap):
    """Put it `gap` metres from the robot, on the line from `point` along its normal `facing`."""
    model, data = feel.world.model, feel.world.data
    model.opt.enableflags = 0  # With sleep on, MuJoCo does not look at a fixed body again.
    slab = model.body("slab")
    mujoco.mju_quatZ2Vec(slab.quat, facing)

    def touches(distance):
        slab.pos = point + distance * facing
        mujoco.mj_forward(model, data)
        return slab.id in model.geom_bodyid[data.contact.geom]

    touches(gap + next((each for each in np.arange(1.5, 0.0, -0.003) if touches(each)), 0.0))


def press_at_random(seed, mode, link=None, **options):
    """Drive the left tool, or that `link`, into the slab; slide; rest; and let go in some way."""
    chance, feel = np.random.default_rng(seed), Feel(scene=SLAB, **options)
    mode, _, precision = mode.partition("+")
    feel.fields["precision"] = int(bool(precision))
    arm, start = feel.model.arms["L"], feel.start
    point = feel.world.data.body(f"link:{link}").xpos.copy() if link else start[:3, 3]
    at_tool = jacobian(feel, start[:3, 3], arm.tool)
    way = unit(
        chance.normal(size=3) + (0.0 if link else 8.0 if mode == "insert" else 0.8) * start[:3, 2]
    )
    reach, turn = 0.02 + chance.uniform(0.005, 0.05), np.zeros(3)
    if mode == "rotate":
        finger = feel.model.urdf.joints[arm.gripper.joints[0]].child
        turn, reach = chance.choice([-1.0, 1.0]) * start[:3, 2], 0.0
        point = feel.world.data.body(f"link:{finger}").xipos.copy()
    twist = np.concatenate([way * reach, turn])
    rows = 3 if len(arm.joints) < 6 and reach else 6
    step = np.linalg.pinv(at_tool[:rows]) @ twist[:rows]
    heading = unit(jacobian(feel, point, link or arm.tool)[:3] @ step)
    place_slab(feel, point, unit(heading + 0.3 * chance.normal(size=3)), 0.008)
    slide = np.linalg.pinv(at_tool[:3]) @ unit(np.cross(way, chance.normal(size=3))) * 0.02
    seconds, home = chance.uniform(0.1, 1.0), [feel.world.positions()[j] for j in arm.joints]
    began, forces = feel.now, []

    def hand(now):
        t = now - began
        by = step * eased(t / seconds) + slide * eased(max(0.0, t - 2.0) / 0.7)
        if mode == "joints":
            return [{"id": "L", "mode": mode, "joints": (home + by).tolist()}]
        return [entry("L", moved(start, *np.split(at_tool @ by, 2)), mode=mode)]

    feel.hand = hand
    feel.each_cycle.append(lambda: forces.append(feel.force_on("slab")))
    feel.run(3.5)
    resting, message = np.mean(forces[-STEADY:]), feel.arm.message
    touched = np.array(forces[np.argmax(np.array(forces) > 0.0) :])
    later = touched[50:] if len(touched) > 50 + STEADY else np.zeros(STEADY)
    steady = np.convolve(later, np.ones(STEADY) / STEADY, "valid").max()
    let_go(feel, ("release", "silence", "stop")[seed % 3])
    feel.run(0.2)
    before = feel.tool()
    feel.run(1.3)
    wandered = np.linalg.norm((feel.tool() - before)[:3, 3])
    return Pressed(touched.max(), steady, resting, message, forces[-1], wandered), feel


def let_go(feel, how):
    if how == "silence":
        feel.on_hand = lambda: None
        feel.run(feel.parameters.timeout)
    else:
        feel.fields |= {"clutch": 0} if how == "release" else {"estop": 1}


def top_speeds(feel, first, cycles=3):
    """The left tool's greatest m/s and rad/s over that many cycles, from the state `first` on."""
    poses = [feel.tool(joints) for _, joints in feel.states[first:]]
    pairs = list(zip(poses, poses[cycles:], strict=False))
    moved = max(np.linalg.norm((b - a)[:3, 3]) for a, b in pairs)
    turned = max(np.linalg.norm(rotation_vector(a[:3, :3].T @ b[:3, :3])) for a, b in pairs)
    return np.array([moved, turned]) / (cycles * feel.cycle)

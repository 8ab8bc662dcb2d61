"""The shipped drawer in the R1's right hand, with its load measured from MuJoCo's own contacts."""

import numpy as np

from support.body import Body, down
from support.harness import moved


def holding(part, handle, arm="R", yaw=0.0, seed=0, scene="drawer"):
    """Return a `Body` whose `arm` grips `part` from above, at the point `handle` in it."""
    body = Body(seed, scene=str(scene))
    at = body.pose(part) @ down(handle, yaw)
    assert body.travel({arm: moved(at, (0, 0, 0.06))}, 1), body.why
    body.lead({arm: at}, 0.8, 0.2)
    body.lead({arm: at}, 0.1, 0.9, grip=0)
    return body


def watch_load(body, part):
    """Return a list to which the robot's net force on `part`, in the part's frame, is added in each cycle."""
    loads = []

    def watch():
        forces = [f for a, b, f in body.contacts() if a.startswith("link:") and b == part]
        loads.append(sum(forces, np.zeros(3)) @ body.pose(part)[:3, :3])

    body.watchers.append(watch)
    return loads


def opened_with_stray(seed, stray, mode="insert"):
    """Pull the drawer 10 cm while the hand strays by `stray`. Return its travel and the greatest load."""
    body = holding("drawer", (-0.03, 0, 0.06), seed=seed)
    loads, by = watch_load(body, "drawer"), body.pose("drawer")[:3, :3] @ (-0.1, *stray)
    body.lead({"R": moved(body.tool("R"), by)}, 2.0, 0.5, mode=mode)
    return body.world.data.joint("part:drawer").qpos[0], np.linalg.norm(loads, axis=1).max()

"""Films the scripted operator for the README: `./run exec python docs/animate.py`.

It draws with EGL, which Mesa serves where there is no GPU: `sudo apt install libegl1 libgl1-mesa-dri`.
"""

import os
from pathlib import Path

from aim_teleop_ros.runtime.environment import prepare

prepare(["bench"])  # for Pillow
os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco  # noqa: E402
import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

from aim_teleop_ros.demo.assembly import Assembly  # noqa: E402
from aim_teleop_ros.demo.assembly.gearbox import Gearbox  # noqa: E402
from aim_teleop_ros.lockstep import LockStep  # noqa: E402
from aim_teleop_ros.parameters import Parameters  # noqa: E402
from aim_teleop_ros.sim.mujoco.model import add_shape  # noqa: E402

FILM = Path(__file__).parent / "images" / "assembly.webp"
SCENE, SIZE = "gearbox_full", (720, 405)
SPEED, FRAME_TIME = 5, 0.08  # times life, and s
MOST_BYTES = 2_000_000
STUDIO = f"""
<mujoco>
  <visual>
    <global offwidth="{SIZE[0]}" offheight="{SIZE[1]}" fovy="32"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <quality shadowsize="2048"/>
  </visual>
  <statistic extent="1" center="0.6 0 1"/>
  <asset>
    <texture type="skybox" builtin="flat" rgb1=".93 .94 .96" rgb2=".93 .94 .96" width="8" height="8"/>
  </asset>
  <worldbody>
    <light directional="true" pos="1.2 0.3 2.5" dir="-0.4 -0.2 -1" diffuse="0.45 0.45 0.45"/>
  </worldbody>
</mujoco>"""


def studio(world):
    """A model that is only looked at, with a body to be posed for each link and part."""
    spec, robot, scene = mujoco.MjSpec.from_string(STUDIO), world.robot, world.scene
    bodies = {link: robot.shapes(link) for link in robot.urdf.links}
    bodies |= {body.name: body.visuals for body in (*scene.furniture, *scene.parts)}
    for name, shapes in bodies.items():
        body = spec.worldbody.add_body(name=f":{name}", mocap=True)
        for shape in shapes:
            add_shape(spec, body, shape, rgba=shape.rgba, contype=0, conaffinity=0)
    return spec.compile()


def main():
    run = LockStep(Parameters(scene=SCENE))
    world, model, frames, began = run.world, studio(run.world), [], run.now
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.lookat, camera.distance, camera.azimuth, camera.elevation = (0.6, 0, 1.03), 1.0, 180, -27
    with mujoco.Renderer(model, *reversed(SIZE)) as renderer:

        def film(fields):
            if run.now - began >= len(frames) * SPEED * FRAME_TIME:
                poses = {**world.robot.urdf.poses(world.positions()), **world.parts()}
                for name, pose in poses.items():
                    index = model.body(f":{name}").mocapid[0]
                    data.mocap_pos[index], data.mocap_quat[index] = pose
                mujoco.mj_forward(model, data)
                renderer.update_scene(data, camera)
                frames.append(Image.fromarray(np.array(renderer.render())))
            return fields

        run.run(Assembly(run.context, Gearbox(SCENE)).steps(), film)
    times = [round(1e3 * FRAME_TIME)] * (len(frames) - 1) + [1500]
    frames[0].save(FILM, save_all=True, append_images=frames[1:], duration=times, quality=70)
    if (size := FILM.stat().st_size) > MOST_BYTES:
        raise SystemExit(f"{FILM} takes {size} bytes; lower its quality or its size")


if __name__ == "__main__":
    main()

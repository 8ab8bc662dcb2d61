"""Draws a simulated run again as a short video, with its cameras side by side."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from aim_teleop_ros.scene.state import SceneState

if TYPE_CHECKING:
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

RATE = 5  # frames a second
Moment = tuple[Mapping[str, float], SceneState]  # the robot's joints, and the parts


def clip_of(drawer: "Renderer", cameras: Sequence[str], moments: Sequence[Moment]) -> bytes:
    """Return an MP4 file with a frame for each of `moments`."""
    import av

    data = io.BytesIO()
    with av.open(data, "w", format="mp4") as file:
        stream = file.add_stream("libx264", RATE, options={"preset": "veryfast", "threads": "1"})
        for number, moment in enumerate(moments):
            drawer.place(*moment)
            pictures = [drawer.picture(name) for name in cameras]
            height = max(map(len, pictures))
            row = np.hstack([np.pad(p, ((0, height - len(p)), (0, 0), (0, 0))) for p in pictures])
            if not number:
                codec = stream.codec_context
                codec.height, codec.width, codec.pix_fmt = *row.shape[:2], "yuv420p"
            frame = av.VideoFrame.from_ndarray(row, "rgb24")
            frame.pts = number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return data.getvalue()

"""Converts a sensor_msgs/Image to red, green and blue bytes, by FFmpeg's converter."""

from typing import Any

import av
import numpy as np

from aim_teleop_ros.errors import TeleopError

# For each of ROS's encodings, FFmpeg's name for it and its bytes per pixel. {} is the byte order.
_ENCODINGS = {
    "rgb8": ("rgb24", 3),
    "bgr8": ("bgr24", 3),
    "8uc3": ("bgr24", 3),  # which cv_bridge gives to an OpenCV picture by default
    "rgba8": ("rgba", 4),
    "bgra8": ("bgra", 4),
    "mono8": ("gray", 1),
    "8uc1": ("gray", 1),
    "mono16": ("gray16{}", 2),
    "rgb16": ("rgb48{}", 6),
    "bgr16": ("bgr48{}", 6),
    "yuv422": ("uyvy422", 2),
    "uyvy": ("uyvy422", 2),
    "yuv422_yuy2": ("yuyv422", 2),
    "yuyv": ("yuyv422", 2),
    **{f"bayer_{order}8": (f"bayer_{order}8", 1) for order in ("rggb", "bggr", "gbrg", "grbg")},
}


def to_rgb(image: Any) -> np.ndarray:
    """Return rows from the top. Raises `TeleopError` for an unknown encoding or a wrong size."""
    if image.encoding.lower() not in _ENCODINGS:
        known = ", ".join(_ENCODINGS)
        raise TeleopError(f"its encoding is {image.encoding!r}; expected one of {known}")
    name, depth = _ENCODINGS[image.encoding.lower()]
    data, width, height = np.frombuffer(image.data, np.uint8), image.width, image.height
    if min(width, height) < 2 or data.size % height or data.size // height < width * depth:
        raise TeleopError(
            f"{data.size} bytes are not {width} x {height} pixels of {image.encoding}; check the driver"
        )
    frame = av.VideoFrame(width, height, name.format("be" if image.is_bigendian else "le"))
    rows = np.frombuffer(frame.planes[0], np.uint8).reshape(height, -1)
    rows[:, : width * depth] = data.reshape(height, -1)[:, : width * depth]
    return frame.to_ndarray(format="rgb24")

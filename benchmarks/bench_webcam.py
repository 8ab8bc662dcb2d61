"""What a camera's `device` costs, beside a plain loop that decodes and encodes every frame."""

import json
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image
from sensor_msgs.msg import CompressedImage

from benchmarks.bench_latency import cpu_percent
from benchmarks.figures import Figure
from support.probe import Probe
from support.processes import Process
from support.videos import as_jpeg, write_video
from support.waiting import wait_for

RATE, SECONDS, CAMERAS = 30, 8, ("front", "wrist")


def panning_pictures():
    noise = np.random.default_rng(0).integers(0, 255, (60, 120, 3), np.uint8)
    wide = np.asarray(Image.fromarray(noise).resize((960, 480)))
    return [wide[:, 2 * n : 2 * n + 640].copy() for n in range(3 * RATE)]


def recoding_load(path):
    """Return the cores that decoding and encoding take at the video's rate, with nothing published."""
    began = time.process_time()
    with av.open(str(path)) as file:
        for count, frame in enumerate(file.decode(), 1):  # noqa: B007
            as_jpeg(frame.to_ndarray(format="rgb24"), quality=90)
            time.sleep(1 / RATE)
    return (time.process_time() - began) / count * RATE


def published(path):
    """Return the cores for each camera, its rate, and the median age of a picture on arrival."""
    devices, heard = json.dumps([(name, str(path), None) for name in CAMERAS]), []
    words = ("ros2", "run", "aim_teleop", "cameras", "--ros-args", "-p", f"devices:='{devices}'")

    def hear(message):
        heard.append(time.time() - message.header.stamp.sec - message.header.stamp.nanosec / 1e9)

    with Process(*words) as node, Probe() as probe:
        for name in CAMERAS:
            topic = f"/cameras/{name}/image_raw/compressed"
            probe.create_subscription(CompressedImage, topic, hear, 5)
        wait_for(lambda: len(heard) > 2 * RATE)
        process = [psutil.Process(node.popen.pid), *node.children()][-1]
        heard.clear()
        load, _ = cpu_percent(process, lambda: time.sleep(SECONDS))
        return load / 100 / len(CAMERAS), len(heard) / SECONDS / len(CAMERAS), np.median(heard)


def run():
    with tempfile.TemporaryDirectory() as folder:
        for name, file, codec in (("MJPEG", "a.avi", "mjpeg"), ("H.264", "a.mp4", "libx264")):
            path = write_video(Path(folder, file), panning_pictures(), codec, RATE)
            load, rate, age = published(path)
            yield Figure(f"a camera at 640 x 480, from {name}", load, "cores")
            bound = 0.5 if codec == "mjpeg" else None
            yield Figure("  over recoding alone", load / recoding_load(path), "x", at_most=bound)
            yield Figure("  its rate", rate, "Hz", at_least=RATE - 1)
            yield Figure("  from capture to a subscriber, median", 1000 * age, "ms")

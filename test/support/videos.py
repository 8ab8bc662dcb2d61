"""Video files, and webcams that a stand-in driver serves, for cameras that name a `device`."""

import io
import os
import re
import subprocess
from pathlib import Path

import av
import numpy as np
from PIL import Image

_SITECUSTOMIZE = """
import os, stat, types

def as_device(path, *rest, real=os.stat, **options):
    status = real(path, *rest, **options)
    if str(path).endswith(".webcam"):
        return types.SimpleNamespace(st_mode=stat.S_IFCHR, st_rdev=os.makedev(81, 0))
    return status

os.stat = as_device
"""


def write_video(path, pictures, codec="libx264", rate=30):
    """Write the RGB `pictures`, in the container that the path's suffix names."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=rate)
        encoder = stream.codec_context
        encoder.height, encoder.width, _ = pictures[0].shape
        encoder.pix_fmt = "yuvj422p" if codec == "mjpeg" else "yuv420p"
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        file.mux(stream.encode())
    return path


def plain(colour, size=(64, 48)):
    return np.full((*size[::-1], 3), colour, np.uint8)


def as_jpeg(picture, **options):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def without_tables(data):
    """Return a JPEG as many webcams send it, with no Huffman tables."""
    return re.sub(rb"(?s)\xff\xc4.*?(?=\xff\xda)", b"", data, count=1)


def webcam_environment(folder):
    """Return the variables under which a process finds a webcam in each file named `*.webcam`."""
    source, library = Path(__file__).with_name("webcam_driver.cpp"), folder / "driver.so"
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", library, source], check=True)
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
    return {
        "LD_PRELOAD": str(library),
        "PYTHONPATH": f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}",
    }


def plug_in(path, frame):
    """Make a webcam that shows `frame`. webcam_driver.cpp lists the habits that its name may have."""
    (draft := path.with_suffix(".draft")).write_bytes(frame.ljust(8192, b"\0") * 8)
    return draft.rename(path)

"""Turns a device's frame into a picture that every reader of the camera topics can use."""

import functools
import io
import re

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from aim_teleop_ros.bags import jpeg

_HUFFMAN_TABLE, _SCAN, _END = b"\xff\xc4", b"\xff\xda", b"\xff\xd9"  # JPEG's markers
_MARKER = re.compile(rb"\xff[^\0]")
_SCAN_HEADER = 14  # bytes, for three colour components


@functools.cache
def _standard_tables() -> bytes:
    """Return the Huffman tables that Motion JPEG implies. Our own encoder writes the same ones."""
    sample = jpeg.encode(np.zeros((8, 8, 3), np.uint8))
    return sample[sample.index(_HUFFMAN_TABLE) : sample.index(_SCAN)]


class FrameConverter:
    """Checks and converts the frames of one camera, whose pictures are to have `size`, if given."""

    def __init__(self, size: tuple[int, int] | None) -> None:
        self._size, self._reformatter = size, VideoReformatter()
        # Pillow would fill a torn frame with grey. This reads all its data, at an eighth of the size.
        self._checker = av.CodecContext.create("mjpeg", "r")
        self._checker.options = {"err_detect": "explode", "lowres": "3"}
        self._checker.thread_count = 1
        self._good_structure = b""

    def whole(self, data: bytes) -> bytes | None:
        """Return a Motion JPEG frame as a complete JPEG file, or None if it is torn or corrupt."""
        scan = data.rfind(_SCAN, 0, max(0, data.rfind(_END)) or None)
        if scan < 0:
            return None
        end = data.find(_END, scan)
        # Webcams pad their frames, and some leave out the end marker or the tables.
        data = (data[:end] if end > 0 else data.rstrip(b"\0")) + _END
        if _HUFFMAN_TABLE not in data[:scan]:
            data = data[:scan] + _standard_tables() + data[scan:]
        try:
            self._check_structure(data)
            return data if self._checker.decode(av.Packet(data)) else None
        except (OSError, Image.DecompressionBombError, av.FFmpegError):
            return None

    def _check_structure(self, data: bytes) -> None:
        """Raise if Pillow, which the topics' readers use, refuses headers or markers that are new."""
        start = data.rfind(_SCAN) + _SCAN_HEADER
        structure = data[:start] + b"".join(_MARKER.findall(data, start))
        if structure != self._good_structure:
            image = Image.open(io.BytesIO(data), formats=("JPEG",))
            image.draft("L", (1, 1))
            image.load()
            self._good_structure = structure

    def picture(self, content: bytes | av.VideoFrame) -> bytes | np.ndarray:
        """Return a whole JPEG of the right size unchanged, and anything else as RGB pixels."""
        if isinstance(content, bytes):
            if self._size in (None, jpeg.size_of(content)):
                return content
            pixels = jpeg.decode(content)
        else:
            pixels = self._reformatter.reformat(content, format="rgb24").to_ndarray()
        if self._size is None or self._size == pixels.shape[1::-1]:
            return pixels
        fitted = ImageOps.fit(Image.fromarray(pixels), self._size, Image.Resampling.BILINEAR)
        return np.asarray(fitted)

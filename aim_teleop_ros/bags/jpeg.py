"""A camera's picture, to and from the bytes of a CompressedImage."""

import functools
import io
import time
from typing import NamedTuple

import numpy as np
from PIL import Image

FORMAT = "rgb8; jpeg compressed bgr8"  # of a CompressedImage, as image_transport writes it
_SCAN, _SCAN_HEADER = b"\xff\xda", 14  # the marker before a JPEG's pixels, and its length in bytes
_FRESH = 0.5  # s
_TABLES_END = 158  # bytes into one of our JPEGs, where its quantisation tables end


def encode(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def decode(data: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def size_of(data: bytes) -> tuple[int, int] | None:
    """Return the width and height of a JPEG or PNG from its header, or None if it is neither."""
    header = data[: data.find(_SCAN) + _SCAN_HEADER]  # A camera's JPEGs all begin alike.
    return _size_in_header(header) or _size_in(data)


def _size_in(data: bytes) -> tuple[int, int] | None:
    try:
        return Image.open(io.BytesIO(data), formats=("JPEG", "PNG")).size
    except (OSError, Image.DecompressionBombError):
        return None


_size_in_header = functools.lru_cache(8)(_size_in)


@functools.cache
def _our_header() -> bytes:
    return encode(np.zeros((8, 8, 3), np.uint8))[:_TABLES_END]


def is_ours(data: bytes) -> bool:
    """Return whether a JPEG has the encoder settings that `encode` uses."""
    return data.startswith(_our_header())


class Shot(NamedTuple):
    data: bytes
    heard: float  # s, monotonic

    def picture(self) -> np.ndarray | None:
        """Return the decoded picture, or None once it is too old to act on."""
        return decode(self.data) if time.monotonic() - self.heard < _FRESH else None

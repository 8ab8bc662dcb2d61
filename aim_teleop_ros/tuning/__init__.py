"""Measuring a running robot's drives from a sender's end: `motions`, then `fit`, then the `result`."""

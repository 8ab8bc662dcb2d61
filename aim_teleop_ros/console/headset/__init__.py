"""The console's sibling for a WebXR headset: the same picture and report, over TLS, once paired."""

"""The page for a WebXR headset. It serves the console's view over TLS to paired devices."""

"""Camera sources, which put pictures on the camera topics, and a reader of those topics."""

"""The middle stage: anchors, catching up, modes and smoothing. `pose_filter` runs the rest."""

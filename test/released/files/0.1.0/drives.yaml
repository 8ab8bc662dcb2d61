# Measured by aim-teleop tune.
# The drives trail by 93 ms.
# They rest within 0.0002 rad of their command, which does not tell their stiffness. Add it as drive_stiffness, if you know it, to bound contact force.
/**:
  ros__parameters:
    drive_lag: 0.0927
    drive_sags: false

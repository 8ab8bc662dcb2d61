# Puts the block of scene:=low_shelf on the table. Launch with torso:=auto, and run `aim-teleop send script`
# with this file's path.
version: 1
waypoints:
  - {frame: block, xyz: [0, 0, 0.08], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {frame: block, xyz: [0, 0, 0.01], grip: 0}
  - {by: [0, 0, 0.07]}
  - {xyz: [0.58, 0.25, 1.0], rpy_deg: [180, 0, 0], mode: travel}
  - {xyz: [0.58, 0.25, 0.931], grip: 1}
  - {by: [0, 0, 0.07]}

# Puts the block of scene:=block_in_bin into its bin: `aim-teleop send script` with this file's path.
version: 1
waypoints:
  - {frame: block, xyz: [-0.015, 0, 0.06], rpy_deg: [180, 0, 180], grip: 0.6}
  - {frame: block, xyz: [-0.015, 0, 0.003], grip: 0.1}
  - {by: [0, 0, 0.06]}
  - {frame: bin, xyz: [-0.015, 0, 0.075]}
  - {frame: bin, xyz: [-0.015, 0, 0.04], grip: 0.4}
  - {by: [0, 0, 0.04]}

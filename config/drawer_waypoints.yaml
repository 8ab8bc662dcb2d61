# Opens the drawer of scene:=drawer, puts the block in, and shuts it: `aim-teleop send script` with this file's path.
version: 1
waypoints:
  - {arm: R, frame: drawer, xyz: [-0.03, 0, 0.12], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {arm: R, frame: drawer, xyz: [-0.03, 0, 0.06], grip: 0, wait: 0.3}
  - {arm: R, frame: drawer, by: [-0.12, 0, 0], mode: insert, speed: 0.06, grip: 1}
  - {arm: R, by: [0, 0, 0.06]}
  - {arm: R, frame: block, xyz: [0, 0, 0.08], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {arm: R, frame: block, xyz: [0, 0, 0.012], grip: 0, wait: 0.3}
  - {arm: R, by: [0, 0, 0.08]}
  - {arm: R, frame: drawer, xyz: [0.055, 0, 0.12], rpy_deg: [180, 0, 0], mode: travel}
  - {arm: R, frame: drawer, xyz: [0.055, 0, 0.036], grip: 0.7}
  - {arm: R, by: [0, 0, 0.08]}
  - {arm: R, frame: drawer, xyz: [-0.03, 0, 0.12], rpy_deg: [180, 0, 0], mode: travel}
  - {arm: R, frame: drawer, xyz: [-0.03, 0, 0.06], grip: 0, wait: 0.3}
  - {arm: R, frame: cabinet, xyz: [-0.03, 0, 0.065], mode: insert, speed: 0.06, grip: 1}
  - {arm: R, by: [0, 0, 0.06]}

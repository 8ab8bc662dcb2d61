# Carries the tray of scene:=tray with both hands: `aim-teleop send script` with this file's path.
version: 1
tolerance: 0.01
waypoints:
  - {arm: L, frame: tray, xyz: [0, 0.19, 0.13], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {arm: R, frame: tray, xyz: [0, -0.19, 0.13], rpy_deg: [180, 0, 0], mode: travel, grip: 1, together: true}
  - {arm: L, frame: tray, xyz: [0, 0.19, 0.05], grip: 0}
  - {arm: R, frame: tray, xyz: [0, -0.19, 0.05], grip: 0, wait: 0.5, together: true}
  - {arm: both, by: [0, 0, 0.05]}
  - {arm: both, xyz: [0.58, 0.15, 1.0], rpy_deg: [0, 0, 0]}
  - {arm: both, xyz: [0.58, 0.15, 0.951], speed: 0.05, grip: 1}
  - {arm: L, by: [0, 0, 0.08]}
  - {arm: R, by: [0, 0, 0.08], together: true}

# Passes the baton of scene:=handover from hand to hand: `aim-teleop send script` with this file's path.
version: 1
tolerance: 0.006
waypoints:
  - {arm: L, frame: baton, xyz: [0, 0.075, 0.08], rpy_deg: [180, 0, -90], mode: travel, grip: 1}
  - {arm: L, frame: baton, xyz: [0, 0.075, 0.013], grip: 0, wait: 0.3}
  - {arm: L, by: [0, 0, 0.06]}
  - {arm: L, xyz: [0.55, 0.075, 1.0], rpy_deg: [180, 0, -90], speed: 0.2}
  - {arm: R, frame: baton, xyz: [0, -0.075, 0.07], rpy_deg: [180, 0, 90], mode: travel, grip: 1}
  - {arm: R, frame: baton, xyz: [0, -0.075, 0.008], grip: 0, wait: 0.3}
  - {arm: L, grip: 1}
  - {arm: L, by: [0, 0.05, 0.06]}
  - {arm: L, home: true}
  - {arm: R, frame: pad, xyz: [0, -0.075, 0.08], rpy_deg: [180, 0, 90], speed: 0.2}
  - {arm: R, frame: pad, xyz: [0, -0.075, 0.025], grip: 1}
  - {arm: R, by: [0, 0, 0.07]}

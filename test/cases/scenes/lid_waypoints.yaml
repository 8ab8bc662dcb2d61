version: 1
waypoints:
  - {arm: L, frame: chest_lid, xyz: [0, -0.13, 0.1], rpy_deg: [180, 0, -90], mode: travel, grip: 1}
  - {arm: L, frame: chest_lid, xyz: [0, -0.13, 0.036], grip: 0, wait: 0.3}
  - {arm: L, frame: chest, xyz: [0, 0.0037, 0.1552], mode: insert, speed: 0.04}
  - {arm: L, frame: chest, xyz: [0, 0.0934, 0.1782], mode: insert, speed: 0.04, grip: 1}
  - {arm: L, frame: chest_lid, by: [0, 0, 0.06]}
  - {arm: L, frame: puck, xyz: [0, 0, 0.08], rpy_deg: [180, 0, -90], mode: travel, grip: 1}
  - {arm: L, frame: puck, xyz: [0, 0, 0.012], grip: 0, wait: 0.3}
  - {arm: L, by: [0, 0, 0.08]}
  - {arm: L, frame: chest, xyz: [0, -0.025, 0.12], rpy_deg: [180, 0, -90], mode: travel}
  - {arm: L, frame: chest, xyz: [0, -0.025, 0.036], grip: 0.75}
  - {arm: L, by: [0, 0, 0.08]}

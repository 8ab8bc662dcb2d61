waypoints:
  - {arm: L, frame: key, xyz: [0, 0, 0.1], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {arm: L, frame: key, xyz: [0, 0, 0.018], grip: 0, wait: 0.5}
  - {arm: L, frame: socket, xyz: [0, 0, 0.048], rpy_deg: [180, 0, 0], grip: 1, wait: 0.3}
  - {arm: L, by: [0, 0, 0.08], speed: 0.15}

version: 1
repeat: false
waypoints:
  - {arm: L, frame: torso, xyz: [0.55, 0.38, 0.31], rpy_deg: [-140, -40, -70], speed: 0.2, grip: 0.5, wait: 0.1}
  - {arm: R, by: [0, 0, 0.01], mode: insert, speed: 0.05}
  - {arm: R, home: true, speed: 0.2}

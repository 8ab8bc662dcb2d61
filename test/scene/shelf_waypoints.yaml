waypoints:
  - {frame: puck, xyz: [0, 0, 0.12], rpy_deg: [180, 0, -57], speed: 0.3}
  - {frame: puck, xyz: [0, 0, 0], grip: 0.3}
  - {by: [0, 0, 0.11], speed: 0.2}
  - {frame: shelf, xyz: [-0.04, -0.06, 0.07], speed: 0.3}
  - {frame: shelf, xyz: [-0.04, -0.06, 0.027], grip: 1}
  - {by: [0, 0, 0.05]}

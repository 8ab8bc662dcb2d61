version: 1
table_top: 0.9
obstacles:
  - {name: shelf, box: [0.2, 0.2, 0.02], xyz: [0.62, -0.36, 0.96], colour: [0.6, 0.5, 0.3]}
parts:
  - {name: puck, cylinder: [0.02, 0.03], mass: 0.05, xyz: [0.58, 0.1, 0.915], scatter: {x: 0.02, y: 0.03, yaw: 0.3, room: 0.04}}
  - name: stand
    fixed: true
    xyz: [0.6, 0.25, 0.9]
    shapes:
      - {box: [0.06, 0.06, 0.02], xyz: [0, 0, 0.01]}
      - {generate: {pin: {radius: 0.0075, height: 0.03, foot_radius: 0.012, foot_heights: [0.004, 0.008]}}, fixture: peg, xyz: [0, 0, 0.02]}
  - {name: ball, sphere: 0.015, mass: 0.02, friction: 0.8, xyz: [0.7, 0, 0.915]}
fixtures:
  - {name: spot, frame: shelf, point: [-0.04, -0.06, 0.01], direction: [0, 0, -1]}
cameras:
  - {name: side, frame: world, xyz: [0.7, -0.6, 1.2], rpy: [0, 0.4, 1.57], size: [160, 120], fov: 1.92}
goals:
  - {part: puck, rests_on: shelf}
  - {part: ball, at: [0.7, 0, 0.915], within: 0.02}

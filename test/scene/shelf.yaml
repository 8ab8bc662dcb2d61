version: 1
obstacles:
  - {name: shelf, box: [0.2, 0.3, 0.02], xyz: [0.62, 0.36, 0.96]}
parts:
  - name: puck
    cylinder: [0.02, 0.03]
    mass: 0.05
    xyz: [0.58, 0.1, 0.915]
    scatter: {x: 0.01, y: 0.01}
fixtures:
  - {name: spot, frame: shelf, point: [-0.04, -0.06, 0.01], direction: [0, 0, -1]}
goals:
  - {part: puck, rests_on: shelf}

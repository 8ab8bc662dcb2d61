version: 1
parts:
  - {name: block, box: [0.05, 0.05, 0.05], mass: 0.2, xyz: [0.55, 0.2, 0.925], scatter: {x: 0.05, y: 0.05, yaw: 0.6}}
goals:
  - {part: block, at: [0.55, 0.08, 0.925], within: 0.025}

version: 1
parts:   # a loose key that stands in a socket, and is to be turned there
  - name: socket
    fixed: true
    xyz: [0.58, 0.15, 0.9]
    scatter: {x: 0.03, y: 0.03}
    shapes:
      - {box: [0.01, 0.07, 0.015], xyz: [0.028, 0, 0.0075]}
      - {box: [0.01, 0.07, 0.015], xyz: [-0.028, 0, 0.0075]}
      - {box: [0.07, 0.01, 0.015], xyz: [0, 0.028, 0.0075]}
      - {box: [0.07, 0.01, 0.015], xyz: [0, -0.028, 0.0075]}
  - {name: key, box: [0.025, 0.03, 0.06], mass: 0.05, xyz: [0.58, 0.15, 0.93], rpy: [0, 0, -0.7], scatter: {follows: socket}}
goals:
  - {part: key, frame: socket, at: [0, 0, 0.03], within: 0.006, angle: 0.15}

# The shipped tray, scattered so little that a carry can be led into a limit from any seed.
version: 1
table_top: 0.9

parts:
  - name: tray
    mass: 0.6
    xyz: [0.58, -0.15, 0.9]
    rpy: [0, 0, -0.5236]
    colour: [0.25, 0.5, 0.85]
    scatter: {x: 0.005, y: 0.01, yaw: 0.03}
    shapes:
      - {box: [0.2, 0.4, 0.01], xyz: [0, 0, 0.005]}
      - {box: [0.05, 0.02, 0.06], xyz: [0, 0.19, 0.04], colour: [0.95, 0.78, 0.2]}
      - {box: [0.05, 0.02, 0.06], xyz: [0, -0.19, 0.04], colour: [0.95, 0.78, 0.2]}
  - name: cup
    cylinder: [0.025, 0.09]
    mass: 0.15
    xyz: [0.58, -0.15, 0.955]
    colour: [0.9, 0.35, 0.25]
    scatter: {x: 0.02, y: 0.02}

goals:
  - {part: tray, at: [0.58, 0.15, 0.9], within: 0.02, angle: 0.09}
  - {name: cup_upright, part: cup, frame: tray, at: [0, 0, 0.055], within: 0.05, angle: 0.09}

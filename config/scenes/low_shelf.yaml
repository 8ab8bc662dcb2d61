# A block on a low shelf beside the table, which the R1 reaches only by bending its torso:
# `./run scene:=low_shelf torso:=auto`. config/low_shelf_waypoints.yaml puts it on the table.
version: 1
table_top: 0.9

obstacles:
  - name: shelf  # Its origin is the middle of its top, 0.55 m above the floor.
    xyz: [0.22, 0.78, 0.55]
    shapes:
      - {box: [0.26, 0.24, 0.02], xyz: [0, 0, -0.01]}
      - {box: [0.02, 0.24, 0.53], xyz: [-0.12, 0, -0.285]}
      - {box: [0.02, 0.24, 0.53], xyz: [0.12, 0, -0.285]}

parts:
  - name: block
    box: [0.04, 0.04, 0.04]
    mass: 0.1
    xyz: [0.22, 0.76, 0.57]
    scatter: {x: 0.02, y: 0.02, yaw: 0.2}

goals:
  - {part: block, rests_on: table}

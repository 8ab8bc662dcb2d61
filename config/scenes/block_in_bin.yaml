# A block to be put into a bin, within the SO-101's reach: `./run robot:=so101 scene:=block_in_bin`.
# Copy this file to make a scene of your own. Metres, radians and kg; docs/scenes.md explains each key.
version: 1
table_top: 0.0  # On a table of another height, everything moves up or down with it.

obstacles:  # They never move, and the arm keeps 10 mm from them.
  - {name: wall, box: [0.02, 0.3, 0.12], xyz: [0.38, 0, 0.06]}

parts:  # They are on tf under their names, and may be touched.
  - name: block
    box: [0.025, 0.025, 0.025]
    mass: 0.02
    xyz: [0.22, 0.06, 0.0125]
    scatter: {x: 0.02, y: 0.02, yaw: 0.2}
  - name: bin
    fixed: true
    xyz: [0.2, -0.1, 0]
    colour: [0.25, 0.5, 0.85]
    shapes:
      - {box: [0.1, 0.1, 0.004], xyz: [0, 0, 0.002]}
      - {box: [0.004, 0.1, 0.03], xyz: [0.048, 0, 0.015]}
      - {box: [0.004, 0.1, 0.03], xyz: [-0.048, 0, 0.015]}
      - {box: [0.1, 0.004, 0.03], xyz: [0, 0.048, 0.015]}
      - {box: [0.1, 0.004, 0.03], xyz: [0, -0.048, 0.015]}

goals:
  - {part: block, inside: bin}

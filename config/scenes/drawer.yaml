# A block to be put into a drawer, which is opened first and shut afterwards: `./run scene:=drawer`.
# config/drawer_waypoints.yaml does it. While a gripper holds the handle, insert follows the slide.
version: 1
table_top: 0.9

parts:
  - name: cabinet  # Its origin is the middle of its front edge.
    fixed: true
    xyz: [0.63, -0.12, 0.9]
    colour: [0.55, 0.42, 0.3]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6, room: 0.2}
    shapes:
      - {box: [0.16, 0.19, 0.006], xyz: [0.08, 0, 0.067]}
      - {box: [0.16, 0.006, 0.064], xyz: [0.08, 0.092, 0.032]}
      - {box: [0.16, 0.006, 0.064], xyz: [0.08, -0.092, 0.032]}
      - {box: [0.006, 0.178, 0.064], xyz: [0.157, 0, 0.032]}

  - name: drawer
    xyz: [0.63, -0.12, 0.905]
    mass: 0.3
    colour: [0.25, 0.5, 0.85]
    joint: {type: prismatic, axis: [-1, 0, 0], limits: [0, 0.13], parent: cabinet, friction: 2}
    shapes:
      - {box: [0.15, 0.17, 0.004], xyz: [0.075, 0, 0.002]}
      - {box: [0.005, 0.17, 0.05], xyz: [0.0025, 0, 0.029]}
      - {box: [0.005, 0.17, 0.04], xyz: [0.1475, 0, 0.024]}
      - {box: [0.14, 0.005, 0.04], xyz: [0.075, 0.0825, 0.024]}
      - {box: [0.14, 0.005, 0.04], xyz: [0.075, -0.0825, 0.024]}
      - {box: [0.05, 0.016, 0.03], xyz: [-0.025, 0, 0.05], colour: [0.95, 0.78, 0.2]}

  - name: block
    box: [0.03, 0.03, 0.03]
    mass: 0.04
    xyz: [0.53, -0.42, 0.915]
    colour: [0.9, 0.35, 0.25]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6, room: 0.05}

goals:
  - {name: drawer opened, part: drawer, joint_at: 0.115, within: 0.02}
  - {name: block in the drawer, part: block, inside: drawer, after: drawer opened}
  - {name: drawer shut, part: drawer, joint_at: 0, within: 0.005, after: block in the drawer}

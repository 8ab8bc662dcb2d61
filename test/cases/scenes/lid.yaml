version: 1
parts:
  - {name: chest, urdf: chest.urdf, xyz: [0.56, 0.14, 0.9], scatter: {x: 0.05, y: 0.05, yaw: 0.6, room: 0.15}}
  - {name: puck, cylinder: [0.018, 0.03], mass: 0.04, xyz: [0.56, 0.45, 0.915], scatter: {x: 0.05, y: 0.05, yaw: 3.14, room: 0.05}}
goals:
  - {name: opened, part: chest_lid, joint_at: 1.4, within: 0.1}
  - {part: puck, inside: chest, after: opened}

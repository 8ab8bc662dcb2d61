version: 1
urdf: panda.urdf
arms:
  L:
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    tool: panda_hand_tcp
    gripper:
      joints: [panda_finger_joint1]
      closed: 0.0
      open: 0.04
      speed: 0.2
home: {panda_joint1: -0.1, panda_joint2: -0.13, panda_joint3: 0.09, panda_joint4: -1.81, panda_joint5: 0.01,
  panda_joint6: 1.8, panda_joint7: -0.88}
capsules:
- link: panda_link0
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.0, 0.333]
  radius: 0.054
- link: panda_link2
  start: [0.0, 0.0, 0.0]
  end: [0.0, -0.316, 0.0]
  radius: 0.054
- link: panda_link3
  start: [0.0, 0.0, 0.0]
  end: [0.083, 0.0, 0.0]
  radius: 0.054
- link: panda_link4
  start: [0.0, 0.0, 0.0]
  end: [-0.082, 0.384, 0.0]
  radius: 0.054
- link: panda_link6
  start: [0.0, 0.0, 0.0]
  end: [0.088, 0.0, 0.0]
  radius: 0.054
- link: panda_link7
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.0, 0.172]
  radius: 0.038
table: {top: 0.0, x: [0.15, 1.0], y: [-0.6, 0.6]}

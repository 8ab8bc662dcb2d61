version: 1
urdf: ur5.urdf
arms:
  L:
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    tool: tool0
home: {shoulder_pan_joint: -0.21, shoulder_lift_joint: -1.15, elbow_joint: 1.45, wrist_1_joint: -1.87,
  wrist_2_joint: -1.57, wrist_3_joint: 0.0}
capsules:
- link: base_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.0, 0.089]
  radius: 0.062
- link: shoulder_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.136, 0.0]
  radius: 0.062
- link: upper_arm_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, -0.12, 0.425]
  radius: 0.062
- link: forearm_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.0, 0.392]
  radius: 0.062
- link: wrist_1_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.093, 0.0]
  radius: 0.062
- link: wrist_2_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.0, 0.095]
  radius: 0.062
- link: wrist_3_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.039, 0.0]
  radius: 0.043
table: {top: 0.0, x: [0.15, 1.0], y: [-0.6, 0.6]}

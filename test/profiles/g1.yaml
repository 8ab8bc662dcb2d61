version: 1
urdf: g1.urdf
arms:
  L:
    joints: [left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint,
      left_wrist_roll_joint, left_wrist_pitch_joint, left_wrist_yaw_joint]
    tool: left_tool_point
  R:
    joints: [right_shoulder_pitch_joint, right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint,
      right_wrist_roll_joint, right_wrist_pitch_joint, right_wrist_yaw_joint]
    tool: right_tool_point
torso:
  joints: [waist_yaw_joint, waist_roll_joint, waist_pitch_joint]
  linear_speed: 0.1
  angular_speed: 0.3
  envelope:
  - {point: [0.004, 0.1, 0.248], x: [-0.1, 0.1], y: [0.0, 0.2]}
  - {point: [0.004, -0.1, 0.248], x: [-0.1, 0.1], y: [-0.2, 0.0]}
frames:
  left_tool_point:
    rpy: [0.0, 1.570796, 0.0]
    parent: left_rubber_hand
  right_tool_point:
    rpy: [0.0, 1.570796, 0.0]
    parent: right_rubber_hand
home: {left_shoulder_pitch_joint: -0.1, left_shoulder_roll_joint: 0.39, left_shoulder_yaw_joint: -0.27,
  left_elbow_joint: -0.22, left_wrist_roll_joint: 1.36, left_wrist_pitch_joint: 0.09, left_wrist_yaw_joint: -0.14,
  right_shoulder_pitch_joint: -0.1, right_shoulder_roll_joint: -0.34, right_shoulder_yaw_joint: 0.29,
  right_elbow_joint: -0.23, right_wrist_roll_joint: 1.37, right_wrist_pitch_joint: -0.21, right_wrist_yaw_joint: -0.23}
capsules:
- link: torso_link
  start: [0.004, 0.0, 0.0]
  end: [0.004, 0.0, 0.248]
  radius: 0.08
- link: left_shoulder_pitch_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.038, -0.014]
  radius: 0.03
- link: left_shoulder_roll_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, 0.006, -0.103]
  radius: 0.03
- link: left_shoulder_yaw_link
  start: [0.0, 0.0, 0.0]
  end: [0.016, 0.0, -0.081]
  radius: 0.025
- link: left_elbow_link
  start: [0.0, 0.0, 0.0]
  end: [0.1, 0.002, -0.01]
  radius: 0.025
- link: left_wrist_roll_link
  start: [0.0, 0.0, 0.0]
  end: [0.038, 0.0, 0.0]
  radius: 0.025
- link: left_wrist_pitch_link
  start: [0.0, 0.0, 0.0]
  end: [0.046, 0.0, 0.0]
  radius: 0.025
- link: left_wrist_yaw_link
  start: [0.0, 0.0, 0.0]
  end: [0.024, 0.002, 0.0]
  radius: 0.017
- link: right_shoulder_pitch_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, -0.038, -0.014]
  radius: 0.03
- link: right_shoulder_roll_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, -0.006, -0.103]
  radius: 0.03
- link: right_shoulder_yaw_link
  start: [0.0, 0.0, 0.0]
  end: [0.016, 0.0, -0.081]
  radius: 0.025
- link: right_elbow_link
  start: [0.0, 0.0, 0.0]
  end: [0.1, -0.002, -0.01]
  radius: 0.025
- link: right_wrist_roll_link
  start: [0.0, 0.0, 0.0]
  end: [0.038, 0.0, 0.0]
  radius: 0.025
- link: right_wrist_pitch_link
  start: [0.0, 0.0, 0.0]
  end: [0.046, 0.0, 0.0]
  radius: 0.025
- link: right_wrist_yaw_link
  start: [0.0, 0.0, 0.0]
  end: [0.024, -0.002, 0.0]
  radius: 0.017

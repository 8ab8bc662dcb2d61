# Drafted by `aim-teleop profile`. Metres and radians. Before you trust it, check in the console that
# the capsules cover the robot and that grip 0 closes the gripper, and add a `table` if there is one.
version: 1
urdf: arm.urdf
arms:
  L:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    tool: gripper_frame_link
    gripper:
      joints: [gripper]
      closed: -0.174533
      open: 1.74533
      speed: 10.0
home: {shoulder_pan: -0.01, shoulder_lift: -0.42, elbow_flex: 0.24, wrist_flex: 1.05, wrist_roll: 0.23}
capsules:
- link: base_link
  start: [0.039, 0.0, 0.0]
  end: [0.039, 0.0, 0.062]
  radius: 0.025
- link: shoulder_link
  start: [0.0, 0.0, 0.0]
  end: [-0.03, -0.018, -0.054]
  radius: 0.025
- link: upper_arm_link
  start: [0.0, 0.0, 0.0]
  end: [-0.113, -0.028, 0.0]
  radius: 0.025
- link: lower_arm_link
  start: [0.0, 0.0, 0.0]
  end: [-0.135, 0.005, 0.0]
  radius: 0.025
- link: wrist_link
  start: [0.0, 0.0, 0.0]
  end: [0.0, -0.061, 0.018]
  radius: 0.025
- link: gripper_link
  start: [0.0, 0.0, 0.0]
  end: [-0.006, 0.0, -0.081]
  radius: 0.017

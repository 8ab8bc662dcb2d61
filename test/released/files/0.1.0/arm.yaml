# Drafted by `aim-teleop profile`. Metres and radians. Before you trust it, check in the console that
# the tool point is right and that grip 0 closes the gripper, and add a `table` if there is one.
version: 1
urdf: arm.urdf
arms:
  L:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    tool: gripper_frame_link
    gripper:
      joints: [gripper]
      closed: -0.174533
      open: 1.225
      speed: 10.0
home: {shoulder_pan: 0.0, shoulder_lift: -0.57, elbow_flex: 0.45, wrist_flex: 0.86, wrist_roll: -0.03}
capsules:
- {link: base_link, start: [0.0144, 0.0005, 0.0126], end: [0.0144, 0.0005, 0.0126], radius: 0.0641}
- {link: shoulder_link, start: [-0.0001, 0.0, -0.0101], end: [0.0, 0.0, -0.0101], radius: 0.0246}
- {link: shoulder_link, start: [-0.025, 0.0, -0.0555], end: [-0.025, 0.0, -0.0285], radius: 0.0307}
- {link: upper_arm_link, start: [0.0022, -0.0001, 0.0304], end: [-0.0797, 0.0, 0.0286], radius: 0.0173}
- {link: upper_arm_link, start: [0.0086, 0.0001, 0.0093], end: [-0.0733, 0.0003, 0.0068], radius: 0.0171}
- {link: upper_arm_link, start: [-0.1011, -0.0288, 0.0189], end: [-0.1011, -0.0001, 0.0189], radius: 0.0323}
- {link: lower_arm_link, start: [-0.1393, 0.0017, 0.019], end: [0.01, 0.0017, 0.019], radius: 0.0253}
- {link: wrist_link, start: [0.0, -0.0505, 0.0202], end: [0.0, 0.0026, 0.0184], radius: 0.0276}
- {link: gripper_link, start: [0.0841, -0.0003, -0.0482], end: [0.0283, -0.0002, -0.0397], radius: 0.0158}
- {link: gripper_link, start: [-0.0098, -0.0001, -0.0241], end: [0.0158, -0.0001, -0.0241], radius: 0.0325}
- {link: gripper_link, start: [0.0887, -0.0003, -0.0784], end: [-0.0138, 0.0003, -0.0834], radius: 0.014, clearance: 0.002}
- {link: gripper_link, start: [0.0902, 0.0001, -0.0614], end: [-0.0178, 0.0, -0.0632], radius: 0.0143, clearance: 0.002}
- {link: gripper_link, start: [-0.0179, -0.0001, -0.0974], end: [0.0667, -0.0001, -0.0974], radius: 0.0119, clearance: 0.002}

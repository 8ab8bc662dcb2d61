# SO-101 clamped to a table. Metres and radians; docs/robots.md explains each key.
version: 1
urdf: so101.urdf

arms:
  L:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    tool: gripper_frame_link
    gripper: {joints: [gripper], closed: -0.17, open: 1.2, speed: 3.0}

home:
  shoulder_lift: -0.5
  elbow_flex: 0.4
  wrist_flex: 1.0

table: {top: 0.0, x: [-0.1, 0.5], y: [-0.4, 0.4]}

capsules:
  - {link: base_link, start: [0.02, 0, 0.02], end: [0.04, 0, 0.09], radius: 0.04}
  - {link: shoulder_link, start: [0, 0, -0.01], end: [-0.025, 0, -0.05], radius: 0.04, self_collision: false}
  - {link: upper_arm_link, start: [0.003, 0, 0.019], end: [-0.113, -0.002, 0.019], radius: 0.026}
  - {link: upper_arm_link, start: [-0.113, 0.004, 0.019], end: [-0.113, -0.028, 0.019], radius: 0.027, self_collision: false}
  - {link: lower_arm_link, start: [0.003, 0.002, 0.019], end: [-0.135, 0.005, 0.019], radius: 0.026}
  - {link: wrist_link, start: [0, 0.004, 0.019], end: [0, -0.055, 0.02], radius: 0.027, self_collision: false}
  - {link: gripper_link, start: [0, 0, 0.04], end: [0, 0, -0.03], radius: 0.028}
  - {link: gripper_link, start: [-0.01, 0, -0.02], end: [0.024, 0, -0.022], radius: 0.03, self_collision: false}
  - {link: gripper_link, start: [-0.013, 0, -0.04], end: [-0.013, 0, -0.0975], radius: 0.0122, clearance: 0.002}
  # The fan that the jaw sweeps: four capsules along its rim, and two inside.
  - {link: gripper_link, start: [0.0039, 0, -0.0961], end: [0.0293, 0, -0.0973], radius: 0.0123, clearance: 0.002}
  - {link: gripper_link, start: [0.0293, 0, -0.0973], end: [0.0536, 0, -0.0900], radius: 0.0123, clearance: 0.002}
  - {link: gripper_link, start: [0.0536, 0, -0.0900], end: [0.0740, 0, -0.0749], radius: 0.0123, clearance: 0.002}
  - {link: gripper_link, start: [0.0740, 0, -0.0749], end: [0.0882, 0, -0.0538], radius: 0.0123, clearance: 0.002}
  - {link: gripper_link, start: [0.0105, 0, -0.0714], end: [0.0424, 0, -0.0671], radius: 0.0225, clearance: 0.002}
  - {link: gripper_link, start: [0.0424, 0, -0.0671], end: [0.0647, 0, -0.0439], radius: 0.0225, clearance: 0.002}
  - {link: gripper_link, start: [-0.008, 0, -0.08], end: [-0.0079, -0.000218, -0.098127], radius: 0.004}

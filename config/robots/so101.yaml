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
  - {link: upper_arm_link, start: [0, 0, 0.019], end: [-0.113, -0.01, 0.019], radius: 0.026}
  - {link: lower_arm_link, start: [0, 0, 0.019], end: [-0.135, 0.005, 0.019], radius: 0.026}
  - {link: gripper_link, start: [0, 0, 0.04], end: [0, 0, -0.03], radius: 0.028}
  - {link: gripper_link, start: [-0.008, 0, -0.04], end: [-0.008, 0, -0.08], radius: 0.012}
  # It ends on the tool point, so that tilting gets the tool no nearer to a target under the table.
  - {link: gripper_link, start: [-0.008, 0, -0.08], end: [-0.0079, -0.000218, -0.098127], radius: 0.004}

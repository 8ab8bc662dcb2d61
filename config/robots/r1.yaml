# Galaxea R1 at the gearbox table. Metres and radians; docs/robots.md explains each key.
version: 1
urdf: r1.urdf
scene: gearbox

frames:
  torso: {parent: torso_link4}
  left_gripper_tcp: {parent: left_arm_link6, xyz: [0, 0, 0.09]}
  right_gripper_tcp: {parent: right_arm_link6, xyz: [0, 0, 0.09]}

arms:
  L:
    joints: [left_arm_joint1, left_arm_joint2, left_arm_joint3,
             left_arm_joint4, left_arm_joint5, left_arm_joint6]
    tool: left_gripper_tcp
    gripper: {joints: [left_gripper_axis1], closed: 0.0, open: 0.04, speed: 0.07}
  R:
    joints: [right_arm_joint1, right_arm_joint2, right_arm_joint3,
             right_arm_joint4, right_arm_joint5, right_arm_joint6]
    tool: right_gripper_tcp
    gripper: {joints: [right_gripper_axis1], closed: 0.0, open: 0.04, speed: 0.07}

# The maker's top speeds, lift and balance envelope. The envelope is 0.25 m long, from the first joint.
torso:
  joints: [torso_joint1, torso_joint2, torso_joint3, torso_joint4]
  linear_speed: 0.2
  angular_speed: 0.5
  envelope:
    - {point: [0, 0, 0], x: [-0.0328, 0.2171], z: [0.526, 1.1]}
    - {point: [0, 0, 0.32], x: [-0.0328, 0.2171]}

cameras:
  - {name: head, frame: zed_link, xyz: [0.025, 0, 0], rpy: [0, 0.5236, 0]}
  - {name: left_hand, frame: left_realsense_link}
  - {name: right_hand, frame: right_realsense_link}

home:
  torso_joint1: 0.5
  torso_joint2: -0.8
  torso_joint3: 0.5
  left_arm_joint1: -0.4
  left_arm_joint2: 1.9
  left_arm_joint3: -1.2
  left_arm_joint4: 0.1
  left_arm_joint5: 1.0
  left_arm_joint6: 0.2
  right_arm_joint1: 0.4
  right_arm_joint2: 1.9
  right_arm_joint3: -1.2
  right_arm_joint4: -0.1
  right_arm_joint5: -1.0
  right_arm_joint6: -0.2

table: {top: 0.9, x: [0.4, 1.0], y: [-0.6, 0.6]}

capsules:
  - {link: torso_link1, start: [0, 0, 0], end: [0, -0.4, 0], radius: 0.12}
  - {link: torso_link2, start: [0, 0, 0], end: [0, -0.3, 0], radius: 0.12}
  - {link: torso_link4, start: [0, 0, 0], end: [0, 0, 0.29], radius: 0.135}
  - {link: torso_link4, start: [0, 0, 0.48], end: [0.02, 0, 0.48], radius: 0.09}
  - {link: left_arm_link2, start: [0, 0, 0], end: [-0.349, -0.02, 0], radius: 0.047}
  - {link: left_arm_link4, start: [0, 0, 0], end: [0, 0, 0.246], radius: 0.04}
  - {link: left_arm_link5, start: [0, 0, 0], end: [0.16, 0, 0], radius: 0.036}
  - {link: left_arm_link6, start: [0, -0.035, 0.03], end: [0, 0.035, 0.03], radius: 0.035}
  - {link: left_arm_link6, start: [0, -0.045, 0.078], end: [0, 0.045, 0.078], radius: 0.0232, clearance: 0.002}
  - {link: left_realsense_link, start: [-0.012, -0.012, 0], end: [-0.012, 0.012, 0], radius: 0.018}
  - {link: right_arm_link2, start: [0, 0, 0], end: [-0.349, -0.02, 0], radius: 0.047}
  - {link: right_arm_link4, start: [0, 0, 0], end: [0, 0, 0.246], radius: 0.04}
  - {link: right_arm_link5, start: [0, 0, 0], end: [0.16, 0, 0], radius: 0.036}
  - {link: right_arm_link6, start: [0, -0.035, 0.03], end: [0, 0.035, 0.03], radius: 0.035}
  - {link: right_arm_link6, start: [0, -0.045, 0.078], end: [0, 0.045, 0.078], radius: 0.0232, clearance: 0.002}
  - {link: right_realsense_link, start: [-0.012, -0.012, 0], end: [-0.012, 0.012, 0], radius: 0.018}
  # The joints' hubs are wider than the links.
  - {link: left_arm_link1, start: [0, 0, 0.025], end: [0, 0, 0.025], radius: 0.068, self_collision: false}
  - {link: left_arm_link2, start: [0, 0, 0], end: [0, 0, 0], radius: 0.066, self_collision: false}
  - {link: left_arm_link3, start: [0, 0, 0], end: [0, 0, 0], radius: 0.064, self_collision: false}
  - {link: left_arm_link5, start: [0, 0, 0], end: [0, 0, 0], radius: 0.05, self_collision: false}
  - {link: right_arm_link1, start: [0, 0, 0.025], end: [0, 0, 0.025], radius: 0.068, self_collision: false}
  - {link: right_arm_link2, start: [0, 0, 0], end: [0, 0, 0], radius: 0.066, self_collision: false}
  - {link: right_arm_link3, start: [0, 0, 0], end: [0, 0, 0], radius: 0.064, self_collision: false}
  - {link: right_arm_link5, start: [0, 0, 0], end: [0, 0, 0], radius: 0.05, self_collision: false}

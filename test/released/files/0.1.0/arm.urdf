<?xml version="1.0"?>
<!-- SO-101, zero at mid-range. Offsets, limits and masses are TheRobotStudio's published figures.
     The shapes are this project's. -->
<robot name="so101">
  <material name="shell"><color rgba="0.90 0.91 0.93 1"/></material>
  <material name="dark"><color rgba="0.17 0.19 0.23 1"/></material>
  <material name="accent"><color rgba="0.16 0.50 0.90 1"/></material>
  <material name="amber"><color rgba="0.95 0.66 0.16 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0.0137 -0.0001 0.0335"/><mass value="0.147"/><inertia ixx="0.000115" iyy="0.000136" izz="0.00013" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.015 0 0.012"/><geometry><box size="0.085 0.09 0.024"/></geometry><material name="amber"/></visual>
    <visual><origin xyz="0.025 0 0.042"/><geometry><box size="0.05 0.035 0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0.038835 0 0.0624" rpy="3.14159 0 -3.14159"/>
    <axis xyz="0 0 1"/><limit lower="-1.91986" upper="1.91986" effort="10" velocity="10"/>
  </joint>
  <link name="shoulder_link">
    <inertial><origin xyz="-0.0308 0 -0.0253"/><mass value="0.1"/><inertia ixx="8.38e-05" iyy="8.1e-05" izz="2.4e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.01" rpy="0 3.1416 0"/><geometry><cylinder radius="0.022" length="0.02"/></geometry><material name="amber"/></visual>
    <visual><origin xyz="-0.025 0 -0.042"/><geometry><box size="0.04 0.04 0.05"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="-0.030399 -0.018278 -0.0542" rpy="-1.5708 -1.5708 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.74533" upper="1.74533" effort="10" velocity="10"/>
  </joint>
  <link name="upper_arm_link">
    <inertial><origin xyz="-0.0898 -0.0084 0.0184"/><mass value="0.103"/><inertia ixx="4.08e-05" iyy="0.000147" izz="0.000142" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.056 0 0.019"/><geometry><box size="0.13 0.022 0.045"/></geometry><material name="amber"/></visual>
    <visual><origin xyz="-0.1126 -0.016 0.019"/><geometry><box size="0.026 0.046 0.036"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/><child link="lower_arm_link"/><origin xyz="-0.11257 -0.028 0" rpy="0 0 1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-1.69" upper="1.69" effort="10" velocity="10"/>
  </joint>
  <link name="lower_arm_link">
    <inertial><origin xyz="-0.0981 0.0032 0.0183"/><mass value="0.104"/><inertia ixx="2.87e-05" iyy="0.00016" izz="0.000145" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.05 0.002 0.019"/><geometry><box size="0.12 0.022 0.045"/></geometry><material name="amber"/></visual>
    <visual><origin xyz="-0.123 0.005 0.019"/><geometry><box size="0.046 0.026 0.036"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/><child link="wrist_link"/><origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-1.65806" upper="1.65806" effort="10" velocity="10"/>
  </joint>
  <link name="wrist_link">
    <inertial><origin xyz="-0.0001 -0.0386 0.0281"/><mass value="0.079"/><inertia ixx="3.68e-05" iyy="2.54e-05" izz="2.1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.015 0.019"/><geometry><box size="0.026 0.05 0.045"/></geometry><material name="amber"/></visual>
    <visual><origin xyz="0 -0.048 0.022"/><geometry><box size="0.026 0.026 0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/><child link="gripper_link"/><origin xyz="0 -0.0611 0.0181" rpy="1.5708 0.04868 3.14159"/>
    <axis xyz="0 0 1"/><limit lower="-2.74385" upper="2.84121" effort="10" velocity="10"/>
  </joint>
  <link name="gripper_link">
    <inertial><origin xyz="0.0002 0.0002 -0.0252"/><mass value="0.087"/><inertia ixx="2.75e-05" iyy="4.34e-05" izz="3.45e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.003 0 -0.02"/><geometry><box size="0.05 0.04 0.036"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="-0.013 0 -0.07"/><geometry><box size="0.01 0.018 0.068"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="-0.013 0 -0.07"/><geometry><box size="0.01 0.018 0.068"/></geometry></collision>
  </link>

  <joint name="gripper_frame_joint" type="fixed">
    <parent link="gripper_link"/><child link="gripper_frame_link"/><origin xyz="-0.0079 -0.000218 -0.098127" rpy="0 3.14159 0"/>
  </joint>
  <link name="gripper_frame_link">
  </link>

  <joint name="gripper" type="revolute">
    <parent link="gripper_link"/><child link="moving_jaw_so101_v1_link"/><origin xyz="0.0202 0.0188 -0.0234" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.174533" upper="1.74533" effort="10" velocity="10"/>
  </joint>
  <link name="moving_jaw_so101_v1_link">
    <inertial><origin xyz="-0.0016 -0.03 0.0193"/><mass value="0.012"/><inertia ixx="6.61e-06" iyy="1.89e-06" izz="5.29e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.004 -0.04 0.019"/><geometry><box size="0.01 0.082 0.018"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="-0.004 -0.04 0.019"/><geometry><box size="0.01 0.082 0.018"/></geometry></collision>
  </link>
</robot>

<?xml version="1.0"?>
<!-- Galaxea R1. Offsets, limits and masses are Galaxea's published figures. The shapes, the
     torso's effort and speed limits, and the coupling of the fingers are this project's. -->
<robot name="r1">
  <material name="shell"><color rgba="0.90 0.91 0.93 1"/></material>
  <material name="dark"><color rgba="0.17 0.19 0.23 1"/></material>
  <material name="accent"><color rgba="0.16 0.50 0.90 1"/></material>
  <material name="amber"><color rgba="0.95 0.66 0.16 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="-0.0031 -0.0001 0.1409"/><mass value="68.732"/><inertia ixx="1.58" iyy="1.46" izz="2.83" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.02 0 0.2"/><geometry><box size="0.62 0.56 0.14"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.02 0 0.12"/><geometry><box size="0.56 0.46 0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="servo_joint1" type="revolute">
    <parent link="base_link"/><child link="servo_link1"/><origin xyz="0.21516 0.28001 0.116"/>
    <axis xyz="0 0 1"/><limit lower="-1.5708" upper="1.5708" effort="44" velocity="3.1416"/>
  </joint>
  <link name="servo_link1">
    <inertial><origin xyz="0 -0.0036 -0.0482"/><mass value="1"/><inertia ixx="0.000219" iyy="0.000325" izz="0.000158" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.02" rpy="0 3.1416 0"/><geometry><cylinder radius="0.04" length="0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="wheel_joint1" type="continuous">
    <parent link="servo_link1"/><child link="wheel_link1"/><origin xyz="0 0.027694 -0.08765" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <link name="wheel_link1">
    <inertial><origin xyz="0 0 -0.0277"/><mass value="2.2"/><inertia ixx="0.00126" iyy="0.00126" izz="0.00209" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.0275" rpy="0 3.1416 0"/><geometry><cylinder radius="0.07" length="0.055"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="servo_joint2" type="revolute">
    <parent link="base_link"/><child link="servo_link2"/><origin xyz="0.21516 -0.27999 0.116"/>
    <axis xyz="0 0 1"/><limit lower="-1.5708" upper="1.5708" effort="44" velocity="3.1416"/>
  </joint>
  <link name="servo_link2">
    <inertial><origin xyz="0 -0.0036 -0.0482"/><mass value="1"/><inertia ixx="0.000219" iyy="0.000325" izz="0.000158" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.02" rpy="0 3.1416 0"/><geometry><cylinder radius="0.04" length="0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="wheel_joint2" type="continuous">
    <parent link="servo_link2"/><child link="wheel_link2"/><origin xyz="0 0.027694 -0.08765" rpy="-1.570795 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <link name="wheel_link2">
    <inertial><origin xyz="0 0 -0.0277"/><mass value="2.2"/><inertia ixx="0.00126" iyy="0.00126" izz="0.00209" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.0275" rpy="0 3.1416 0"/><geometry><cylinder radius="0.07" length="0.055"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="servo_joint3" type="revolute">
    <parent link="base_link"/><child link="servo_link3"/><origin xyz="-0.28085 0 0.116"/>
    <axis xyz="0 0 1"/><limit lower="-1.5708" upper="1.5708" effort="44" velocity="3.1416"/>
  </joint>
  <link name="servo_link3">
    <inertial><origin xyz="0 0.0036 -0.0482"/><mass value="1"/><inertia ixx="0.000219" iyy="0.000325" izz="0.000158" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.02" rpy="0 3.1416 0"/><geometry><cylinder radius="0.04" length="0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="wheel_joint3" type="continuous">
    <parent link="servo_link3"/><child link="wheel_link3"/><origin xyz="0 0.027702 -0.08765" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <link name="wheel_link3">
    <inertial><origin xyz="0 0 -0.0277"/><mass value="2"/><inertia ixx="0.00126" iyy="0.00126" izz="0.00209" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.0275" rpy="0 3.1416 0"/><geometry><cylinder radius="0.07" length="0.055"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="torso_joint1" type="revolute">
    <parent link="base_link"/><child link="torso_link1"/><origin xyz="-0.032845 0 0.301" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.1345" upper="1.8326" effort="400" velocity="1.5"/>
  </joint>
  <link name="torso_link1">
    <inertial><origin xyz="0.0007 -0.2314 0.0032"/><mass value="10"/><inertia ixx="0.309" iyy="0.00812" izz="0.307" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.085" length="0.22"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.2 0"/><geometry><box size="0.13 0.4 0.17"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="torso_joint2" type="revolute">
    <parent link="torso_link1"/><child link="torso_link2"/><origin xyz="0 -0.4 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.7925" upper="2.5307" effort="400" velocity="1.5"/>
  </joint>
  <link name="torso_link2">
    <inertial><origin xyz="0.0053 -0.1571 0.0144"/><mass value="3.4"/><inertia ixx="0.0261" iyy="0.00185" izz="0.0276" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.08" length="0.21"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.15 0"/><geometry><box size="0.12 0.3 0.16"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="torso_joint3" type="revolute">
    <parent link="torso_link2"/><child link="torso_link3"/><origin xyz="0 -0.3 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.0944" upper="1.8326" effort="400" velocity="1.5"/>
  </joint>
  <link name="torso_link3">
    <inertial><origin xyz="0 -0.0313 -0.0002"/><mass value="5.5"/><inertia ixx="0.00359" iyy="0.00362" izz="0.00438" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.075" length="0.2"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.0625 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.07" length="0.125"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="torso_joint4" type="revolute">
    <parent link="torso_link3"/><child link="torso_link4"/><origin xyz="0 -0.12474 0" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0543" upper="3.0543" effort="400" velocity="1.5"/>
  </joint>
  <link name="torso_link4">
    <inertial><origin xyz="-0.0025 0 0.3587"/><mass value="16.778"/><inertia ixx="0.0152" iyy="0.0135" izz="0.0173" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.08" length="0.08"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.215"/><geometry><box size="0.17 0.24 0.27"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.086 0 0.26"/><geometry><box size="0.004 0.1 0.02"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0 0.385"/><geometry><cylinder radius="0.035" length="0.07"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="zed_axis" type="fixed">
    <parent link="torso_link4"/><child link="zed_link"/><origin xyz="0.06739 0 0.4753" rpy="0 0.34906 0"/>
  </joint>
  <link name="zed_link">
    <inertial><origin xyz="-0.0704 0 -0.0159"/><mass value="3.309"/><inertia ixx="0.0122" iyy="0.0104" izz="0.0146" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.065 0 -0.015"/><geometry><sphere radius="0.085"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.002 0 -0.005"/><geometry><box size="0.04 0.12 0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="left_arm_joint1" type="revolute">
    <parent link="torso_link4"/><child link="left_arm_link1"/><origin xyz="-0.000338 0.13608 0.27773" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="40" velocity="20.944"/>
  </joint>
  <link name="left_arm_link1">
    <inertial><origin xyz="0.0021 0.0085 0.1917"/><mass value="1.319"/><inertia ixx="0.000581" iyy="0.000709" izz="0.000446" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.05" length="0.09"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="left_arm_joint2" type="revolute">
    <parent link="left_arm_link1"/><child link="left_arm_link2"/><origin xyz="0 0 0.11185" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="3.2289" effort="40" velocity="20.944"/>
  </joint>
  <link name="left_arm_link2">
    <inertial><origin xyz="-0.2362 -0.0164 0.0001"/><mass value="1.3"/><inertia ixx="0.000606" iyy="0.00759" izz="0.00757" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.047" length="0.09"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="-0.1745 -0.01 0" rpy="0 1.5708 -3.0843"/><geometry><cylinder radius="0.036" length="0.3496"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="left_arm_joint3" type="revolute">
    <parent link="left_arm_link2"/><child link="left_arm_link3"/><origin xyz="-0.34928 -0.019999 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.3161" upper="0" effort="27" velocity="7.5398"/>
  </joint>
  <link name="left_arm_link3">
    <inertial><origin xyz="0.0451 -0.0546 0.0005"/><mass value="0.818"/><inertia ixx="0.000601" iyy="0.0014" izz="0.0015" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.042" length="0.08"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.0135 -0.035 0" rpy="0 1.5708 -1.2027"/><geometry><cylinder radius="0.034" length="0.075"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.027 -0.07 0"/><geometry><sphere radius="0.037"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="left_arm_joint4" type="revolute">
    <parent link="left_arm_link3"/><child link="left_arm_link4"/><origin xyz="0.02735 -0.069767 0" rpy="-3.1416 1.5708 3.1416"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="7" velocity="25.133"/>
  </joint>
  <link name="left_arm_link4">
    <inertial><origin xyz="0 -0.0024 0.2429"/><mass value="0.816"/><inertia ixx="9.7e-05" iyy="0.000102" izz="8.45e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.123"/><geometry><cylinder radius="0.031" length="0.246"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="left_arm_joint5" type="revolute">
    <parent link="left_arm_link4"/><child link="left_arm_link5"/><origin xyz="0 -0.0025 0.2463" rpy="1.5708 -1.5703 0.007785"/>
    <axis xyz="0 0 1"/><limit lower="-1.6581" upper="1.6581" effort="7" velocity="25.133"/>
  </joint>
  <link name="left_arm_link5">
    <inertial><origin xyz="0.0543 0 0.0012"/><mass value="0.801"/><inertia ixx="8.4e-05" iyy="0.000113" izz="9.85e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.035" length="0.068"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0.06 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.12"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="left_arm_joint6" type="revolute">
    <parent link="left_arm_link5"/><child link="left_arm_link6"/><origin xyz="0.16215 0.000069 -0.0025" rpy="-1.5708 -0.007785 -1.5702"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="7" velocity="25.133"/>
  </joint>
  <link name="left_arm_link6">
    <inertial><origin xyz="0 0 -0.0311"/><mass value="0.465"/><inertia ixx="0.000165" iyy="9.86e-05" izz="0.000176" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.015"/><geometry><cylinder radius="0.03" length="0.06"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.025"/><geometry><box size="0.036 0.11 0.024"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="left_realsense_axis" type="fixed">
    <parent link="left_arm_link6"/><child link="left_realsense_link"/><origin xyz="0.050549 -0.002107 -0.005131" rpy="-0.007053 -1.1345 -3.1338"/>
  </joint>
  <link name="left_realsense_link">
    <inertial><origin xyz="-0.0174 -0.0221 -0.0062"/><mass value="0.043"/><inertia ixx="2.55e-05" iyy="6.93e-06" izz="2.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.012 0 0"/><geometry><box size="0.022 0.04 0.022"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="left_gripper_axis1" type="prismatic">
    <parent link="left_arm_link6"/><child link="left_gripper_link1"/><origin xyz="0.000121 -0.013453 0.03689" rpy="1.5745 -1.5702 0.004103"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.05" effort="100" velocity="0.25"/>
  </joint>
  <link name="left_gripper_link1">
    <inertial><origin xyz="-0.0196 -0.0056 -0.0151"/><mass value="0.057"/><inertia ixx="2.41e-06" iyy="6.48e-06" izz="5.71e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry></collision>
  </link>

  <joint name="left_gripper_axis2" type="prismatic">
    <parent link="left_arm_link6"/><child link="left_gripper_link2"/><origin xyz="-0.000121 0.013453 0.03689" rpy="-1.5671 -1.5702 0.004103"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.05" effort="100" velocity="0.25"/><mimic joint="left_gripper_axis1"/>
  </joint>
  <link name="left_gripper_link2">
    <inertial><origin xyz="-0.0196 -0.0055 -0.0151"/><mass value="0.057"/><inertia ixx="2.41e-06" iyy="6.48e-06" izz="5.71e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry></collision>
  </link>

  <joint name="right_arm_joint1" type="revolute">
    <parent link="torso_link4"/><child link="right_arm_link1"/><origin xyz="-0.000337 -0.13609 0.27773" rpy="1.5786 -0.000547 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="40" velocity="20.944"/>
  </joint>
  <link name="right_arm_link1">
    <inertial><origin xyz="0.002 0.0089 0.1917"/><mass value="1.319"/><inertia ixx="0.000581" iyy="0.000709" izz="0.000446" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.05" length="0.09"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="right_arm_joint2" type="revolute">
    <parent link="right_arm_link1"/><child link="right_arm_link2"/><origin xyz="0 0.000871 0.11185" rpy="-1.5786 0 -0.000547"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="3.2289" effort="40" velocity="20.944"/>
  </joint>
  <link name="right_arm_link2">
    <inertial><origin xyz="-0.2362 -0.0164 0.0001"/><mass value="1.3"/><inertia ixx="0.000606" iyy="0.00759" izz="0.00757" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.047" length="0.09"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="-0.1745 -0.01 0" rpy="0 1.5708 -3.0843"/><geometry><cylinder radius="0.036" length="0.3496"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="right_arm_joint3" type="revolute">
    <parent link="right_arm_link2"/><child link="right_arm_link3"/><origin xyz="-0.34928 -0.020001 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.3161" upper="0" effort="27" velocity="7.5398"/>
  </joint>
  <link name="right_arm_link3">
    <inertial><origin xyz="0.0451 -0.0546 0.0005"/><mass value="0.818"/><inertia ixx="0.000601" iyy="0.0014" izz="0.0015" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.042" length="0.08"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.0135 -0.035 0" rpy="0 1.5708 -1.2027"/><geometry><cylinder radius="0.034" length="0.075"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.027 -0.07 0"/><geometry><sphere radius="0.037"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="right_arm_joint4" type="revolute">
    <parent link="right_arm_link3"/><child link="right_arm_link4"/><origin xyz="0.02735 -0.069767 0" rpy="0 -1.5708 3.1416"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="7" velocity="25.133"/>
  </joint>
  <link name="right_arm_link4">
    <inertial><origin xyz="0 0.0024 0.2429"/><mass value="0.816"/><inertia ixx="9.7e-05" iyy="0.000102" izz="8.45e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.123"/><geometry><cylinder radius="0.031" length="0.246"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="right_arm_joint5" type="revolute">
    <parent link="right_arm_link4"/><child link="right_arm_link5"/><origin xyz="0 0.0025 0.2463" rpy="-1.5708 -1.5703 0.007785"/>
    <axis xyz="0 0 1"/><limit lower="-1.6581" upper="1.6581" effort="7" velocity="25.133"/>
  </joint>
  <link name="right_arm_link5">
    <inertial><origin xyz="0.0543 0 0.0012"/><mass value="0.801"/><inertia ixx="8.4e-05" iyy="0.000113" izz="9.85e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.035" length="0.068"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0.06 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.12"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="right_arm_joint6" type="revolute">
    <parent link="right_arm_link5"/><child link="right_arm_link6"/><origin xyz="0.16215 -0.000108 -0.0025" rpy="1.5708 0 1.5703"/>
    <axis xyz="0 0 1"/><limit lower="-2.8798" upper="2.8798" effort="7" velocity="25.133"/>
  </joint>
  <link name="right_arm_link6">
    <inertial><origin xyz="0 0 -0.0311"/><mass value="0.465"/><inertia ixx="0.000165" iyy="9.86e-05" izz="0.000176" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.015"/><geometry><cylinder radius="0.03" length="0.06"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.025"/><geometry><box size="0.036 0.11 0.024"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="right_realsense_axis" type="fixed">
    <parent link="right_arm_link6"/><child link="right_realsense_link"/><origin xyz="0.050549 -0.002107 -0.005138" rpy="0 -1.1345 -3.1338"/>
  </joint>
  <link name="right_realsense_link">
    <inertial><origin xyz="-0.0174 -0.0222 -0.006"/><mass value="0.043"/><inertia ixx="2.55e-05" iyy="6.97e-06" izz="2.33e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.012 0 0"/><geometry><box size="0.022 0.04 0.022"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="right_gripper_axis1" type="prismatic">
    <parent link="right_arm_link6"/><child link="right_gripper_link1"/><origin xyz="-0.000016 0.013454 0.03689" rpy="-1.5745 -1.5703 0.003708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.05" effort="100" velocity="0.25"/>
  </joint>
  <link name="right_gripper_link1">
    <inertial><origin xyz="-0.0196 -0.0055 -0.0151"/><mass value="0.057"/><inertia ixx="2.41e-06" iyy="6.48e-06" izz="5.71e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry></collision>
  </link>

  <joint name="right_gripper_axis2" type="prismatic">
    <parent link="right_arm_link6"/><child link="right_gripper_link2"/><origin xyz="0.000016 -0.013454 0.03689" rpy="1.5671 -1.5703 0.003708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.05" effort="100" velocity="0.25"/><mimic joint="right_gripper_axis1"/>
  </joint>
  <link name="right_gripper_link2">
    <inertial><origin xyz="-0.0196 -0.0056 -0.0151"/><mass value="0.057"/><inertia ixx="2.41e-06" iyy="6.48e-06" izz="5.71e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry><material name="amber"/></visual>
    <collision><origin xyz="0.0311 0 -0.00845"/><geometry><box size="0.06 0.02 0.01"/></geometry></collision>
  </link>
</robot>

<?xml version="1.0"?>
<!-- An arm with a UR5's published offsets, limits and masses. The shapes are this project's.
     With has_shapes:=false, the arm's links name meshes that do not exist. -->
<robot name="six_joint_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="has_shapes" default="true"/>
  <xacro:macro name="mass" params="kg xyz">
    <inertial><origin xyz="${xyz}"/><mass value="${kg}"/>
      <inertia ixx="${0.004 * kg}" iyy="${0.004 * kg}" izz="${0.004 * kg}" ixy="0" ixz="0" iyz="0"/></inertial>
  </xacro:macro>
  <!-- A hub about y, and a tube along z. -->
  <xacro:macro name="arm_link" params="name kg hub y tube length">
    <link name="${name}">
      <xacro:mass kg="${kg}" xyz="0 0 ${length / 2}"/>
      <xacro:if value="$(arg has_shapes)">
        <collision><origin xyz="0 ${y} 0" rpy="1.5708 0 0"/><geometry><cylinder radius="${hub}" length="${2 * hub}"/></geometry></collision>
        <collision><origin xyz="0 ${y} ${length / 2}"/><geometry><cylinder radius="${tube}" length="${length}"/></geometry></collision>
      </xacro:if>
      <xacro:unless value="$(arg has_shapes)">
        <collision><geometry><mesh filename="package://absent/${name}.stl"/></geometry></collision>
      </xacro:unless>
    </link>
  </xacro:macro>
  <xacro:macro name="turns" params="name parent child xyz rpy axis effort">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/><child link="${child}"/><origin xyz="${xyz}" rpy="${rpy}"/><axis xyz="${axis}"/>
      <limit lower="${-pi if name == 'elbow' else -2 * pi}" upper="${pi if name == 'elbow' else 2 * pi}" effort="${effort}" velocity="3.15"/>
    </joint>
  </xacro:macro>
  <xacro:macro name="block" params="name size z kg">
    <link name="${name}">
      <xacro:mass kg="${kg}" xyz="0 0 ${z}"/>
      <visual><origin xyz="0 0 ${z}"/><geometry><box size="${size}"/></geometry></visual>
      <collision><origin xyz="0 0 ${z}"/><geometry><box size="${size}"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:block name="base" size="0.12 0.12 0.025" z="0.0125" kg="4"/>
  <xacro:arm_link name="shoulder" kg="3.7" hub="0.06" y="0.01" tube="0.058" length="0.065"/>
  <xacro:arm_link name="upper_arm" kg="8.4" hub="0.06" y="0" tube="0.05" length="0.47"/>
  <xacro:arm_link name="forearm" kg="2.3" hub="0.055" y="0" tube="0.038" length="0.42"/>
  <xacro:arm_link name="wrist_1_link" kg="1.2" hub="0.038" y="0.08" tube="0.037" length="0.045"/>
  <xacro:arm_link name="wrist_2_link" kg="1.2" hub="0.037" y="0" tube="0.037" length="0.13"/>
  <xacro:arm_link name="wrist_3_link" kg="0.2" hub="0.032" y="0.05" tube="0.02" length="0.02"/>
  <xacro:turns name="pan" parent="base" child="shoulder" xyz="0 0 0.089159" rpy="0 0 0" axis="0 0 1" effort="150"/>
  <xacro:turns name="lift" parent="shoulder" child="upper_arm" xyz="0 0.13585 0" rpy="0 1.570796 0" axis="0 1 0" effort="150"/>
  <xacro:turns name="elbow" parent="upper_arm" child="forearm" xyz="0 -0.1197 0.425" rpy="0 0 0" axis="0 1 0" effort="150"/>
  <xacro:turns name="wrist_1" parent="forearm" child="wrist_1_link" xyz="0 0 0.39225" rpy="0 1.570796 0" axis="0 1 0" effort="28"/>
  <xacro:turns name="wrist_2" parent="wrist_1_link" child="wrist_2_link" xyz="0 0.093 0" rpy="0 0 0" axis="0 0 1" effort="28"/>
  <xacro:turns name="wrist_3" parent="wrist_2_link" child="wrist_3_link" xyz="0 0 0.09465" rpy="0 0 0" axis="0 1 0" effort="28"/>

  <xacro:block name="palm" size="0.075 0.075 0.1" z="0.05" kg="0.9"/>
  <xacro:block name="left_finger" size="0.01 0.02 0.05" z="0.025" kg="0.04"/>
  <xacro:block name="right_finger" size="0.01 0.02 0.05" z="0.025" kg="0.04"/>
  <joint name="flange" type="fixed"><parent link="wrist_3_link"/><child link="palm"/><origin xyz="0 0.0823 0" rpy="-1.570796 0 0"/></joint>
  <joint name="finger" type="prismatic">
    <parent link="palm"/><child link="left_finger"/><origin xyz="0.005 0 0.1"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.025" effort="130" velocity="0.15"/>
  </joint>
  <joint name="other_finger" type="prismatic">
    <parent link="palm"/><child link="right_finger"/><origin xyz="-0.005 0 0.1"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.025" effort="130" velocity="0.15"/><mimic joint="finger"/>
  </joint>
</robot>

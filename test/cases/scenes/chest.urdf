<?xml version="1.0"?>
<!-- A box whose lid is hinged along its left edge, and has a handle. Friction holds the lid at any angle. -->
<robot name="chest">
  <link name="world"/>
  <joint name="stand" type="fixed"><parent link="world"/><child link="box"/></joint>
  <link name="box">
    <collision><origin xyz="0 0 0.002"/><geometry><box size="0.14 0.16 0.004"/></geometry></collision>
    <collision><origin xyz="0.068 0 0.022"/><geometry><box size="0.004 0.16 0.044"/></geometry></collision>
    <collision><origin xyz="-0.068 0 0.022"/><geometry><box size="0.004 0.16 0.044"/></geometry></collision>
    <collision><origin xyz="0 0.078 0.022"/><geometry><box size="0.14 0.004 0.044"/></geometry></collision>
    <collision><origin xyz="0 -0.078 0.022"/><geometry><box size="0.14 0.004 0.044"/></geometry></collision>
  </link>
  <joint name="hinge" type="revolute">
    <parent link="box"/><child link="lid"/><origin xyz="0 0.08 0.044"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="1.9" effort="0" velocity="0"/><dynamics friction="0.15" damping="0.02"/>
  </joint>
  <link name="lid">
    <inertial><mass value="0.1"/></inertial>
    <collision><origin xyz="0 -0.08 0.003"/><geometry><box size="0.14 0.16 0.006"/></geometry></collision>
  </link>
  <joint name="screws" type="fixed"><parent link="lid"/><child link="handle"/><origin xyz="0 -0.13 0.006"/></joint>
  <link name="handle">
    <collision><origin xyz="0 0 0.018"/><geometry><box size="0.016 0.04 0.036"/></geometry></collision>
  </link>
</robot>

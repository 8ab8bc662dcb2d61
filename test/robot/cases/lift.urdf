<robot name="lift">
<link name="base"/>
<link name="carriage"><inertial><mass value="5"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial><visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual></link>
<joint name="lift" type="prismatic"><parent link="base"/><child link="carriage"/><origin xyz="0 0 0.4"/><axis xyz="0 0 1"/><limit lower="-0.1" upper="0.7" effort="300" velocity="0.5"/></joint>
<link name="beacon"><inertial><mass value="0.2"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial><visual><geometry><sphere radius="0.05"/></geometry></visual></link>
<joint name="pan" type="revolute"><parent link="carriage"/><child link="beacon"/><origin xyz="-0.1 0 1.3"/><axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="5" velocity="1"/></joint>
<link name="l1"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j1" type="revolute"><parent link="carriage"/><child link="l1"/><origin xyz="0.15 0 0.1"/><axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
<link name="l2"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j2" type="revolute"><parent link="l1"/><child link="l2"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
<link name="l3"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j3" type="revolute"><parent link="l2"/><child link="l3"/><origin xyz="0 0 0.3"/><axis xyz="0 1 0"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
<link name="l4"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j4" type="revolute"><parent link="l3"/><child link="l4"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
<link name="l5"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j5" type="revolute"><parent link="l4"/><child link="l5"/><origin xyz="0 0 0.15"/><axis xyz="0 1 0"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
<link name="l6"><inertial><mass value="1"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j6" type="revolute"><parent link="l5"/><child link="l6"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" effort="50" velocity="3"/></joint>
</robot>

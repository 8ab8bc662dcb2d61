"""Teleoperation in an Isaac Lab loop; by default in the RoCo challenge's gearbox scene.

run(simulation_app, sim, scene)                          # in its teleoperation demo
run(simulation_app, env.sim, env.scene, env.obj_dict)    # in a gym task: unwrapped, and reset
"""

from aim_teleop_ros.embedded import Teleop


def tensor(field):
    """Return the tensor in a field of `data`, which is a ProxyArray from Isaac Lab 3.0."""
    return getattr(field, "torch", field)


def run(app, sim, lab_scene, parts=None, scene="roco", **options):
    """`lab_scene` holds the articulation "robot". `parts` are rigid objects by name; by default its own.

    `scene` is ours, and gives the parts' fixtures and the robot's drives.
    """
    robot, dt, steps = lab_scene["robot"], sim.get_physics_dt(), 0
    parts = lab_scene.rigid_objects if parts is None else parts
    # An object that is not in the scene keeps its first pose unless it is updated.
    outside = [part for name, part in parts.items() if name not in lab_scene.rigid_objects]
    # The release that brought ProxyArrays also put a quaternion's w last.
    options.setdefault("quaternions", "xyzw" if hasattr(robot.data.joint_pos, "torch") else "wxyz")
    with Teleop(robot.joint_names, scene=scene, **options) as teleop:
        while app.is_running():
            joints = tensor(robot.data.joint_pos)
            poses = {name: tensor(part.data.root_pose_w) for name, part in parts.items()}
            targets = teleop.step(joints, steps * dt, poses)
            robot.set_joint_position_target(joints.new_tensor([targets]))
            lab_scene.write_data_to_sim()
            sim.step()
            for each in (lab_scene, *outside):
                each.update(dt)
            steps += 1

"""Teleoperation in an Isaac Lab loop. `scene` holds the articulation "robot" and the rigid `parts`."""

from aim_teleop_ros.embedded import Teleop


def tensor(field):
    """From Isaac Lab 3.0 a field of `data` is a ProxyArray, which holds the tensor."""
    return getattr(field, "torch", field)


def run(app, sim, scene, parts=("carrier", "gear_1", "gear_2", "gear_3"), **options):
    robot, dt, steps = scene["robot"], sim.get_physics_dt(), 0
    # The release that brought ProxyArrays also put a quaternion's w last.
    options.setdefault("quaternions", "xyzw" if hasattr(robot.data.joint_pos, "torch") else "wxyz")
    with Teleop(robot.joint_names, **options) as teleop:
        while app.is_running():
            joints = tensor(robot.data.joint_pos)
            poses = {name: tensor(scene[name].data.root_pose_w) for name in parts}
            targets = teleop.step(joints, steps * dt, poses)
            robot.set_joint_position_target(joints.new_tensor([targets]))
            scene.write_data_to_sim()
            sim.step()
            scene.update(dt)
            steps += 1

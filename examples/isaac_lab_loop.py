"""Teleoperation in an Isaac Lab loop. `scene` holds the articulation "robot" and the rigid `parts`."""

from aim_teleop_ros.embedded import Teleop


def run(app, sim, scene, parts=("carrier", "gear_1", "gear_2", "gear_3"), **options):
    robot, dt, steps = scene["robot"], sim.get_physics_dt(), 0
    with Teleop(robot.joint_names, **options) as teleop:
        while app.is_running():
            poses = {name: scene[name].data.root_pose_w for name in parts}
            targets = teleop.step(robot.data.joint_pos, steps * dt, poses)
            robot.set_joint_position_target(robot.data.joint_pos.new_tensor([targets]))
            scene.write_data_to_sim()
            sim.step()
            scene.update(dt)
            steps += 1

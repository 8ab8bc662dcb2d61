"""`follower:=PORT`, launched as the manual has it, on the stand-in's pseudo-terminal."""

import json
import time

import numpy as np
import pyarrow.parquet as pq
import pytest
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from aim_teleop_ros.cli import main
from support.follower_arm import FOLDED, UPRIGHT, FollowerArm
from support.policies import creeping, policy_server
from support.processes import Process
from support.servo_bus import NAMES
from support.so101_desk import (
    TASK,
    follows,
    launched,
    leading,
    record_block_into_bin,
    stays,
    write_desk,
)
from support.waiting import wait_for

ASIDE = (0.4, -0.3, 0.3, 0.9, 0.3, 0.6)


def test_a_leader_drives_it_and_a_stop_a_pulled_cable_and_ctrl_c_each_leave_it_holding(tmp_path):
    with FollowerArm(tmp_path / "follower") as arm, launched(arm) as robot:
        assert not any(
            "mujoco_sim" in " ".join(each.cmdline()) for each in robot.process.children()
        )
        assert len(arm.goal_log) == 6 and all(arm.has_torque)
        with leading(robot, arm) as hand:
            hand.engage()
            hand.move(ASIDE, 0.5)
            follows(arm, ASIDE)
            arm.is_plugged = False
            hand.terminal.shows("Not commanding")
            robot.process.wait_for_output("is unplugged; plug it in")
            hand.move(UPRIGHT, 0.1)
            arm.is_plugged = True
            hand.terminal.shows("It was paused")
            assert stays(arm) and arm.angles == pytest.approx(ASIDE, abs=0.05)
            hand.engage()
            follows(arm, UPRIGHT)
            assert robot.probe.call(Trigger, "/teleop/estop").success
            hand.move(ASIDE, 0.1)
            wait_for(lambda: stays(arm))
        robot.process.interrupt()
        assert robot.process.wait() == 0 and "holds its position" in robot.process.output
        assert all(arm.has_torque) and arm.angles == pytest.approx(UPRIGHT, abs=0.06)


def test_in_three_processes_no_topic_moves_it_and_it_goes_limp_if_asked(tmp_path):
    with FollowerArm(tmp_path / "follower", start=FOLDED) as arm:
        (file := tmp_path / "arm.json").write_text(json.dumps(arm.calibration))
        with launched(
            arm, follower_calibration=file, follower_exit="limp", composed="false"
        ) as robot:
            for topic, words in (
                ("joint_command", "commands these"),
                ("joint_states", "also publishes"),
            ):
                publisher = robot.probe.create_publisher(JointState, topic, 1)

                def is_noticed(publisher=publisher, words=words):
                    publisher.publish(JointState(name=NAMES, position=ASIDE))
                    time.sleep(0.05)
                    return words in robot.status.message

                wait_for(is_noticed, what=lambda: robot.status.message)
            assert len(arm.goal_log) == 6
            robot.process.interrupt()
            assert robot.process.wait() == 0 and "the follower is limp" in robot.process.output
        assert not any(arm.has_torque)


def test_a_leader_puts_the_block_in_the_bin_and_the_episode_is_exported(tmp_path):
    goals = "parts: [{name: block, box: [0.02, 0.02, 0.02], xyz: [0.22, 0.06, 0.01]}]\n"
    goals += "goals: [{part: block, at: [0.2, -0.1, 0.01]}]\n"
    cell = {"scene": write_desk(tmp_path, goals), "episodes": tmp_path / "demos", "task": TASK}
    with FollowerArm(tmp_path / "follower", "block_in_bin") as arm, launched(arm, **cell) as robot:
        screen = record_block_into_bin(robot, arm)
        assert "leave it out" not in screen and "fresh scene" not in robot.process.output
        ticks = arm.ticks
    assert main(["episodes", "export", str(tmp_path / "demos"), "-o", str(tmp_path / "set")]) == 0
    assert len([*tmp_path.glob("set/videos/observation.images.*/*/*.mp4")]) == 2
    (table,) = map(pq.read_table, tmp_path.glob("set/data/*/*.parquet"))
    low, high = np.transpose(arm.ranges)
    degrees, percent = (ticks - (low + high) / 2) * 360 / 4095, 100 * (ticks - low) / (high - low)
    last = table["observation.state"].to_pylist()[-1]
    assert last == pytest.approx([*degrees[:5], percent[5]], abs=1.0)


def test_a_policy_sees_the_webcams_and_drives_it_in_degrees(tmp_path):
    seen, answer = [], creeping(0, 0.5)

    def policy(observation):
        seen.append(observation)
        return answer(observation)

    with (
        FollowerArm(tmp_path / "follower") as arm,
        launched(arm, scene=write_desk(tmp_path)) as robot,
        policy_server(policy, cameras=["front", "wrist"]) as address,
        Process("aim-teleop", "send", "policy", address, "--port", robot.port) as sender,
    ):
        wait_for(lambda: arm.angles[0] > 0.2, what=lambda: sender.output)
    assert seen[0]["observation.state"][:5] == pytest.approx(np.degrees(UPRIGHT[:5]), abs=3)
    assert seen[0]["observation.images.wrist"][0, 0] == pytest.approx((40, 40, 200), abs=8)

"""For each bag rule, records with a planted fault. A scene's one flag says whether the fault is in it."""

import math

import pytest

from support import bags
from support.bags import description, header, joints, message, status, times, topic, transforms

SCENES = []


def scene(rule, severity, name, when=None):
    """`name` is the topic that the finding must be on, and `when` a span that holds its time."""

    def register(make):
        SCENES.append(pytest.param(make, rule, severity, name, when, id=make.__name__))
        return make

    return register


def commands(shoulder, moments=None):
    return topic("/joint_command", moments or times(4), lambda t: joints(t, shoulder=shoulder(t)))


def states(shoulder, moments=None):
    return topic("/joint_states", moments or times(4), lambda t: joints(t, shoulder=shoulder(t)))


def statuses(state, end=4, **arm):
    def make(t):
        return status(t, state(t), **{name: value(t) for name, value in arm.items()})

    return topic("/teleop/status", times(end, 25), make)


def packets(moments, seq=lambda t: round(t * 50), **fields):
    return topic("/teleop/targets", moments, lambda t: bags.targets(t, seq(t), **fields))


def ticks(number=lambda t: round(t * 100), duration=lambda t: 0.001):
    return topic("/teleop/tick", times(2), lambda t: bags.tick(t, number(t), duration=duration(t)))


def stack(moments, recorded=lambda t: t, shoulder=lambda t: 0.0, **fields):
    """Ticks and their commands, of a stack that ticks at `moments`. `fields` are the ticks'."""
    records = []
    for number, t in enumerate(moments):
        command = joints(t, shoulder=shoulder(t))
        tick = bags.tick(t, number, command=command, **{k: make(t) for k, make in fields.items()})
        records += [(recorded(t), "/joint_command", command), (recorded(t), "/teleop/tick", tick)]
    return records


def fed(moments, seq, sent=None, age=0.0, duration=0.001):
    """Ticks that act on the packet `seq(time)`, which has `sent(seq)` as its `t`."""

    def make(number, t):
        clock = {"has_t": True, "t": sent(seq(t))} if sent else {}
        packet = {"has_targets": True, "targets": bags.targets(t, seq(t), **clock)}
        return bags.tick(t, number, targets_received=t - age, duration=duration, **packet)

    return [(t, "/teleop/tick", make(number, t)) for number, t in enumerate(moments)]


def still(_):
    return 0.0


def tracking(_):
    return "tracking"


def ramp_until(end):
    """0.3 rad/s, braking over the 0.25 s after `end`."""
    return lambda t: 0.3 * min(t, end) + 0.3 * (b := min(max(t - end, 0), 0.25)) - 0.6 * b * b


@scene("low-rate", "warning", "/joint_command")
def our_commands_under_their_floor(fault):
    return commands(still, times(4, 50) if fault else [*bags.uneven_times(4)]) + statuses(tracking)


@scene("low-rate", "warning", "/joint_states", (4.9, 7))
def anothers_stream_that_slows_down(fault):
    return states(still, times(5, 50) + times(8, 10 if fault else 45, 5))


@scene("tick-overrun", "warning", "/teleop/tick", (1, 2))
def ticks_near_their_budget(fault):
    return ticks(duration=lambda t: 0.009 if fault and t > 1 else 0.0079)


@scene("burst-after-stall", "warning", "/joint_command", (1.9, 2.2))
def missed_ticks_made_up(fault):
    burst = times(2.151, 15_000, 2.15) if fault else []
    return commands(still, times(2) + burst + times(4, start=2.16))


@scene("missing-frame", "warning", "/goal")
def a_frame_that_tf_lacks(fault):
    goal = message(
        "geometry_msgs/PoseStamped",
        header=header(1, "cam" if fault else "camera"),
        pose=bags.pose(),
    )
    return [(0, "/tf_static", transforms(0, ("base", "camera"))), (1, "/goal", goal)]


@scene("missing-frame", "warning", "/tf")
def a_broken_chain(fault):
    fixed = transforms(0, ("base", "upper"), ("base", "camera"))
    return [
        (0, "/tf_static", fixed),
        (1, "/tf", transforms(1, ("wrist" if fault else "upper", "tool"))),
    ]


@scene("two-parents", "critical", "/tf")
def rival_parents_or_a_part_picked_up(fault):
    def parent(t):
        return "tool" if (round(t * 10) % 2 if fault else 1 < t < 3) else "table"

    moving = topic("/tf", times(4, 10), lambda t: transforms(t, (parent(t), "gear")))
    return [(0, "/tf_static", transforms(0, ("table", "tool"))), *moving]


@scene("non-unit-quaternion", "critical", "/tf")
def a_long_quaternion(fault):
    return [(0, "/tf", transforms(0, ("base", "tool"), w=1.2 if fault else -0.9999))]


@scene("non-unit-quaternion", "warning", "/imu")
def an_unset_orientation(fault):
    covariance = [0.0 if fault else -1.0] + [0.0] * 8
    return [(0, "/imu", message("sensor_msgs/Imu", orientation_covariance=covariance))]


@scene("stale-state", "critical", "/joint_command", (1.5, 4))
def commands_after_the_state_stops(fault):
    path = ramp_until(9 if fault else 1.5)
    return commands(path) + states(path, times(1))


@scene("frozen-state", "critical", "/joint_command", (1.5, 4))
def commands_while_the_state_repeats(fault):
    return commands(ramp_until(9)) + states(
        lambda t: 0.3 * (min(t, 1) if fault else max(0, t - 0.2))
    )


@scene("joint-limit", "critical", "/joint_command", (3, 4))
def a_command_past_its_limit(fault):
    return commands(lambda t: (1.0 if fault else 0.8) + 0.3 * t) + description()


@scene("joint-limit", "critical", "/joint_command")
def a_joint_that_starts_past_its_limit(fault):
    outward = 0.01 if fault else -0.01
    return (
        commands(lambda t: 2.01 + outward * t**2)
        + states(lambda t: 2.01 - t * 1e-6)
        + description()
    )


@scene("joint-limit", "critical", "/arm/joint_trajectory")
def a_trajectory_in_degrees(fault):
    point = {"positions": [90.0 if fault else 1.57], "time_from_start": {"sec": 2}}
    plan = message("trajectory_msgs/JointTrajectory", joint_names=["shoulder"], points=[point])
    return [(1, "/arm/joint_trajectory", plan), *description()]


@scene("long-clamping", "warning", "/teleop/status", (0.9, 1.1))
def a_target_left_out_of_reach(fault):
    return statuses(tracking, 6, clamped=lambda t: ["unreachable"] * (1 < t < (5 if fault else 2)))


@scene("torso-not-following", "warning", "/teleop/status", (0.9, 1.1))
def a_pinned_torso(fault):
    records = statuses(tracking, 2)
    for time, _, each in records:
        each.torso_state = "moving" if time < 1 else "not_following" if fault else "not_driven"
    return records


def with_torso(is_driven, shoulder=lambda t: 0.0, waist=lambda t: 0.0):
    """Commands that end with the waist while it `is_driven`."""

    def command(t):
        return joints(t, shoulder=shoulder(t), **({"waist": waist(t)} if is_driven(t) else {}))

    return topic("/joint_command", times(8), command)


@scene("joint-step", "critical", "/joint_command", (1.9, 2.1))
def an_arm_that_jumps_as_the_torso_is_let_go(fault):
    return with_torso(lambda t: not 2 <= t < 4, shoulder=lambda t: 0.8 * (fault and t >= 2))


@scene("joint-step", "critical", "/joint_command", (4.9, 5.1))
def a_torso_that_jumps_while_it_is_driven_and_not_in_between(fault):
    return with_torso(
        lambda t: 1 < t < 3 or t > 3.01, waist=lambda t: 1.5 * (t > (5 if fault else 3.005))
    )


@scene("two-commanders", "critical", "/joint_command")
def another_node_that_commands_the_torso_once_it_is_driven(fault):
    records = stack(times(4))
    for time, name, each in records:
        if name == "/teleop/tick" and (time > 1 if fault else time < 0.2):
            each.command = joints(time, shoulder=0.0, waist=0.0)
    return records + topic("/joint_command", times(4, start=1.505), lambda t: joints(t, waist=0.0))


@scene("unreported-miss", "critical", "/teleop/status")
def a_tool_off_its_target(fault):
    return statuses(
        tracking, 2.5, position_error=lambda t: 0.08, clamped=lambda t: ["collision"] * (not fault)
    )


@scene("unreported-miss", "warning", "/joint_command")
def anothers_joint_that_never_arrives(fault):
    return commands(lambda t: 1.0) + states(
        lambda t: 1 - (0.3 if fault else 0) - 0.5 * math.exp(-3 * t)
    )


@scene("stuck-state", "warning", "/teleop/status")
def released_with_the_clutch_engaged(fault):
    return statuses(lambda t: "released") + packets(times(4, 50), clutch=fault)


@scene("stuck-state", "warning", "/teleop/status")
def released_until_the_clutch_is_worked_after_a_stop(fault):
    first = "idle" if fault else "estopped"
    return statuses(lambda t: first if t < 1 else "released") + packets(times(4, 50))


@scene("stuck-state", "critical", "/teleop/status")
def tracking_with_no_packets(fault):
    return statuses(lambda t: "tracking" if fault or t < 1.5 else "timed_out") + packets(
        times(1, 50)
    )


@scene("stuck-state", "warning", "/teleop/status")
def stale_with_fresh_joints(fault):
    return statuses(lambda t: "robot_stale") + states(still, times(4 if fault else 0.5))


@scene("flapping-state", "warning", "/teleop/status")
def a_bouncing_clutch(fault):
    return statuses(lambda t: ("tracking", "released")[int(t * (12 if fault else 2)) % 2])


@scene("motion-while-stopped", "critical", "/joint_command", (2.25, 4))
def an_arm_that_does_not_brake(fault):
    return commands(ramp_until(9 if fault else 2)) + statuses(
        lambda t: "tracking" if t < 2 else "estopped"
    )


@scene("joint-step", "critical", "/joint_command", (1.99, 2.02))
def a_jump_or_a_reseed_onto_the_robot(fault):
    def robot(t):
        return min(0.25, max(0.0, t - 2)) if fault else 0.25 + t * 1e-6

    held = statuses(tracking if fault else lambda t: "released")
    return commands(lambda t: 0.25 * (t >= 2)) + states(robot) + held + description()


@scene("joint-step", "warning", "/joint_states")
def a_measured_jump_or_a_wrapping_encoder(fault):
    def wrist(t):
        return t + (t > 2) if fault else math.remainder(t, math.tau)

    return topic("/joint_states", times(4), lambda t: joints(t, wrist=wrist(t))) + description()


@scene("joint-speed", "critical", "/joint_command")
def a_joint_over_its_speed_limit(fault):
    # At the limit itself, with uneven ticks whose stamps are up to 2 ms off.
    speed, moments = 2.8 if fault else 2.0, [*bags.uneven_times(1.3)]
    return description() + topic(
        "/joint_command",
        moments,
        lambda t: joints(t + 0.002 * (t * 7 % 1), shoulder=speed * t - 1.9),
    )


@scene("joint-acceleration", "warning", "/joint_command", (0.9, 1.2))
def a_sudden_reversal(fault):
    def shoulder(t):  # From 2.5 rad/s to -2.5, at once or at 30 rad/s^2.
        span = 1e-6 if fault else 2.5 / 30
        return -2.5 * (abs(t - 1) if abs(t - 1) > span else ((t - 1) ** 2 / span + span) / 2)

    return commands(shoulder, [*bags.uneven_times(2)]) + statuses(tracking, 2)


@scene("joint-acceleration", "warning", "/joint_command")
def a_halt_or_a_stall_with_a_clamped_step(fault):
    def shoulder(t):
        return 2.9 * (min(t, 1.0) if fault else t - 0.1 * (t > 1.05))

    return commands(shoulder, times(2) if fault else times(1) + times(2, start=1.11)) + statuses(
        tracking, 2
    )


@scene("chatter", "warning", "/joint_command")
def a_buzzing_joint(fault):
    return commands(lambda t: 0.004 * math.sin(math.tau * (12 if fault else 2) * t))


@scene("stamp-backwards", "warning", "/joint_states", (1.99, 2.02))
def old_stamps_or_two_publishers(fault):
    late = topic(
        "/joint_states", [2.001], lambda t: joints(1.5, **{"shoulder" if fault else "wrist": 0})
    )
    return states(still) + late


@scene("stamp-backwards", "warning", "/image")
def a_cameras_clock_set_back(fault):
    def image(t):
        return message("sensor_msgs/Image", header=header(t - 5 * (fault and t > 1)))

    return topic("/image", times(2, 10), image)


@scene("seq-backwards", "warning", "/teleop/targets", (1, 1.1))
def an_old_packet_or_a_restarted_sender(fault):
    start = 1.0 if fault else 1.6
    return packets(times(1, 50)) + packets(times(3, 50, start), lambda t: round((t - start) * 50))


@scene("gap", "warning", "/joint_command", (2.9, 3.1))
def commands_that_pause(fault):
    state = statuses(lambda t: "robot_stale" if not fault and 2.9 < t < 4 else "idle", 7)
    return commands(still, times(3) + times(7, start=4)) + state


@scene("gap", "warning", "/teleop/targets")
def lost_packets_or_a_sender_counting_in_tens(fault):
    return packets([t for t in times(4, 50) if round(t * 50) % 5] if fault else times(4, 5))


@scene("gap", "warning", "/teleop/tick")
def lost_ticks_or_a_late_recorder(fault):
    return ticks(lambda t: round(t * 100) + 500 * (t > 1 or not fault))


@scene("not-finite", "critical", "/joint_command", (0.99, 1.01))
def a_nan_command_or_an_unmeasured_effort(fault):
    state = message("sensor_msgs/JointState", name=["shoulder"], position=[0.0], effort=[math.nan])
    return [
        *commands(lambda t: math.nan if fault and t == 1 else 0.0, times(1.2)),
        (1, "/joint_states", state),
    ]


@scene("not-finite", "critical", "/cmd_vel")
def an_infinite_twist_or_an_empty_laser_beam(fault):
    twist = message("geometry_msgs/Twist", linear={"x": math.inf if fault else 1.0})
    return [
        (0, "/cmd_vel", twist),
        (0, "/scan", message("sensor_msgs/LaserScan", ranges=[math.inf])),
    ]


@scene("backlog", "critical", "/teleop/tick", (3.9, 4))
def one_packet_a_tick_or_the_newest(fault):
    def seq(t):  # The sender's rate is 250 Hz.
        return round(t * (100 if fault else 250))

    return fed(times(4), seq, lambda seq: 70 + seq / 250)


@scene("backlog", "critical", "/teleop/tick")
def a_queue_or_a_sender_on_a_slow_clock(fault):
    return fed(times(4), lambda t: round(t * (100 if fault else 60)), lambda seq: seq / 250)


@scene("backlog", "critical", "/teleop/tick", (2, 2.2))
def a_queue_that_drains_or_a_link_that_dropped_out(fault):
    def seq(t):
        if t < 1 or not fault:
            return round(t * 50) if not 1 < t < 2.005 else 50 + (t > 1.995)
        return min(round(t * 50), 50 + round((t - 2) * 100))

    return fed(times(1) + times(4, start=2) if fault else times(4), seq, lambda seq: seq / 50)


@scene("backlog", "warning", "/teleop/targets")
def late_packets_with_no_ticks_or_a_slowed_replay(fault):
    sender = "127.0.0.1:1" if fault else "replay"
    return topic(
        "/teleop/targets",
        times(4, 30),
        lambda t: bags.targets(t, round(t * 30), has_t=True, t=t / 4, sender=sender),
    )


@scene("recorder-drops", "warning", "/teleop/tick", (0, 0.5))
def a_recorder_that_takes_one_message_a_flush_or_has_one_hiccup(fault):
    if fault:
        return stack(times(0.3), lambda t: t * 25)
    return stack(times(6), lambda t: 3.5 + (t - 2) / 1000 if 2 < t < 3.5 else t + 0.002)


@scene("recorder-drops", "warning", "/joint_command")
def commands_that_the_ticks_hold_and_the_bag_lacks(fault):
    kept = 33 if fault else 1
    return [r for r in stack(times(4)) if r[1] == "/teleop/tick" or round(r[0] * 100) % kept == 0]


@scene("two-commanders", "critical", "/joint_command")
def an_idle_second_stack_or_a_commander_of_other_joints(fault):
    rival = {"shoulder" if fault else "wrist": 0.0}
    return stack(times(4)) + topic(
        "/joint_command", times(4, 100, 1.004), lambda t: joints(t, **rival)
    )


@scene("two-commanders", "critical", "/joint_command")
def a_few_stray_commands_or_ticks_that_begin_late(fault):
    if fault:
        strays = times(2, 4, 1.004)
        return stack(times(4)) + topic("/joint_command", strays, lambda t: joints(t, shoulder=0.0))
    return [r for r in stack(times(4)) if r[1] == "/joint_command" or r[0] > 1.5]


@scene("unreported-miss", "critical", "/teleop/status")
def a_travel_that_the_tool_does_not_keep_up_with_or_that_waits_to_set_off(fault):
    return statuses(
        tracking,
        mode=lambda t: "travel",
        position_error=lambda t: 0.5,
        target=lambda t: bags.pose(0.5),
        commanded=lambda t: bags.pose(0.1 * fault),
    )

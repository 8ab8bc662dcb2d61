"""Every teleoperation parameter, declared once. ROS, validation and the docs all read this."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from aim_teleop_ros import files

INGRESS, FILTER, IK = NODES = ("ee_targets_ingress", "pose_filter", "arm_ik")
EMPTY_LIST = [""]  # A ROS parameter file cannot hold an empty one.


def _fixed(*nodes: str, **checks: Any) -> Meta:
    return Meta(extra={"nodes": nodes, "live": False}, **checks)


def _number(low: float, high: float, unit: str, *nodes: str, live: bool = True) -> Meta:
    wanted = f"{low:g} to {high:g} {unit}".strip()
    return Meta(ge=low, le=high, description=wanted, extra={"nodes": nodes, "live": live})


_linear, _angular = partial(_number, 0.001, 3, "m/s"), partial(_number, 0.01, 10, "rad/s")
_CONTROLLERS = {
    "pattern": r"^\s*([A-Za-z_]\w*\s*(,\s*|$))*$",
    "description": "names, such as arm_controller,gripper_controller",
}
_CONTROLLER_MANAGER = {
    "pattern": r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$",
    "description": "a node's name",
}
_Alias = Annotated[str, Meta(pattern=r"^[^=\s]+=[^=\s]+$", description="name=frame")]
_Stiffness = Annotated[float, Meta(ge=0, le=1e9, description="N m/rad, or 0 if it is unknown")]


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An immutable set of parameters. ROS and the manual take their descriptions from this docstring.

    The constructor checks nothing and raises no error, so make one as `Parameters().changed({...})`.

    Args:
        robot: The robot to drive: a shipped profile's name, or the path of a profile.
        timeout: How long a sender may be silent before the arms hold.
        bind: The IPv4 address on which to listen for senders.
        port: The UDP port on which to listen for ee_targets packets.
        state_port: A second UDP port, which takes only ee_state_request packets and stops.
        key_file: The file of the key with which every datagram must be signed. A bind other than loopback
            needs a key; the value "none" accepts unsigned senders instead.
        anchor: When a sender's pose is anchored to the tool, for packets that give no anchor.
        assume_clutch: Whether a packet with no clutch field counts as engaged, rather than being refused.
        frame_aliases: Other meanings for the names in a packet's frame and ee_frame, each as name=frame.
        replay: Whether to obey /teleop/targets_in as one more sender.
        fixtures: The file of the axes that insert mode locks to, or none; by default the scene's.
        filter: The filter for a sender whose packets name none.
        position_time_constant: The time constant with which the lowpass filter smooths position.
        orientation_time_constant: The time constant with which the lowpass filter smooths orientation.
        adaptive_cutoff: The adaptive filter's cutoff frequency while the hand is at rest.
        adaptive_linear_beta: How much the adaptive filter's cutoff rises with the hand's speed.
        adaptive_angular_beta: How much the adaptive filter's cutoff rises with the hand's turning speed.
        grip_time_constant: The time constant with which the grip is smoothed.
        grip_deadband: The least change of grip that is followed, unless it is to 0 or 1.
        catch_up_linear_speed: The speed at which the tool closes a gap to the sender's position, as on
            engaging.
        catch_up_angular_speed: The speed at which the tool closes a gap to the sender's orientation, as on
            engaging.
        free_linear_speed: The tool's top speed, in any mode.
        free_angular_speed: The tool's top turning speed, in any mode.
        precision_linear_speed: The tool's top speed while the sender asks for precision.
        precision_angular_speed: The tool's top turning speed while the sender asks for precision.
        insert_linear_speed: The tool's top speed in insert mode.
        insert_angular_speed: The tool's top turning speed in insert mode.
        rotate_angular_speed: The tool's top turning speed in rotate mode.
        linked_linear_speed: The top speed of linked hands.
        linked_angular_speed: The top turning speed of linked hands.
        torso: Whether the torso stays as it is unless the operator moves it, or helps the arms to reach.
        speed_scale: The share of every speed limit that the arms may use.
        max_following_error: The furthest that a joint's command may be from its measured position.
        record_ticks: Whether to keep /teleop/tick for a recorder that joins late; record:= sets it.
        scene: The scene: a shipped one's name, the path of a file, or none; by default the profile's.
        drive_lag: How far the drives trail their command; 0 if unknown, which turns all compensation off.
        drive_delay: The delay from a command to the joint states that show it, besides drive_lag.
        drive_sags: Whether the drives bear the arms' own weight, with gravity not cancelled.
        drive_stiffness: The drives' stiffness in N m/rad, for all arm joints or for each; 0 if unknown.
        drive_tolerance: How far a joint may rest from its command with no load, as by backlash and friction;
            0 for exact drives.
        contact_force: The force with which an arm may press in insert mode or with precision; 0 for the
            same as free_contact_force.
        free_contact_force: The force with which an arm may press in the other modes; -1 for 40 N, or less
            to suit a small arm; 0 for no bound.
        squeeze_force: The force with which linked hands may squeeze or stretch what they hold.
        max_payload: The heaviest part that a gripper may lift while its force is bounded.
        controllers: The ros2_control controllers to feed, with commas between them; or none.
        controller_manager: The node that has those controllers, which are in its namespace.
        trajectory_time: The time in which a joint trajectory controller is to reach each command.
        follower: The serial port of a real SO-101 to drive, with no simulator; or none.
        follower_calibration: LeRobot's calibration file, which the follower's servos must match; by default
            the ranges stored in the servos are used.
        follower_exit: Whether the follower holds its position or goes limp when the stack is ended.
    """

    robot: Annotated[str, _fixed(*NODES)] = "r1"
    timeout: Annotated[float, _number(0.05, 5, "s", *NODES, live=False)] = 0.5
    bind: Annotated[str, _fixed(INGRESS)] = "127.0.0.1"
    port: Annotated[int, _number(1, 65535, "", INGRESS, live=False)] = 5005
    state_port: Annotated[int, _number(1, 65535, "", INGRESS, live=False)] = 5006
    key_file: Annotated[str, _fixed(INGRESS)] = ""
    anchor: Annotated[Literal["absolute", "on_reset", "on_engage"], _fixed(INGRESS)] = "on_reset"
    assume_clutch: Annotated[bool, _fixed(INGRESS)] = False
    frame_aliases: Annotated[tuple[_Alias, ...], _fixed(INGRESS)] = ()
    replay: Annotated[bool, _fixed(INGRESS)] = False
    fixtures: Annotated[str, _fixed(FILTER)] = ""
    filter: Annotated[
        Literal["lowpass", "adaptive"], Meta(extra={"nodes": (FILTER,), "live": True})
    ] = "lowpass"
    position_time_constant: Annotated[float, _number(0, 2, "s", FILTER)] = 0.075
    orientation_time_constant: Annotated[float, _number(0, 2, "s", FILTER)] = 0.075
    adaptive_cutoff: Annotated[float, _number(0.1, 30, "Hz", FILTER)] = 1.1
    adaptive_linear_beta: Annotated[float, _number(0, 2000, "1/m", FILTER)] = 150.0
    adaptive_angular_beta: Annotated[float, _number(0, 500, "1/rad", FILTER)] = 30.0
    grip_time_constant: Annotated[float, _number(0, 2, "s", FILTER)] = 0.047
    grip_deadband: Annotated[float, _number(0, 0.5, "", FILTER)] = 0.02
    catch_up_linear_speed: Annotated[float, _linear(FILTER)] = 0.15
    catch_up_angular_speed: Annotated[float, _angular(FILTER)] = 1.0
    free_linear_speed: Annotated[float, _linear(IK)] = 1.0
    free_angular_speed: Annotated[float, _angular(IK)] = 3.0
    precision_linear_speed: Annotated[float, _linear(IK)] = 0.05
    precision_angular_speed: Annotated[float, _angular(IK)] = 0.3
    insert_linear_speed: Annotated[float, _linear(IK)] = 0.1
    insert_angular_speed: Annotated[float, _angular(IK)] = 0.5
    rotate_angular_speed: Annotated[float, _angular(IK)] = 1.5
    linked_linear_speed: Annotated[float, _linear(IK)] = 0.3
    linked_angular_speed: Annotated[float, _angular(IK)] = 0.75
    torso: Annotated[Literal["hold", "auto"], Meta(extra={"nodes": (IK,), "live": True})] = "hold"
    speed_scale: Annotated[float, _number(0.01, 1, "", IK)] = 1.0
    max_following_error: Annotated[float, _number(0.01, 1, "rad", IK)] = 1.0
    record_ticks: Annotated[bool, _fixed(IK)] = False
    scene: Annotated[str, _fixed(FILTER, IK)] = ""
    drive_lag: Annotated[float, _number(0, 0.3, "s", IK, live=False)] = 0.0
    drive_delay: Annotated[float, _number(0, 0.5, "s", IK, live=False)] = 0.0
    drive_sags: Annotated[bool, _fixed(IK)] = False
    drive_stiffness: Annotated[tuple[_Stiffness, ...], _fixed(IK)] = (0.0,)
    drive_tolerance: Annotated[float, _number(0, 0.2, "rad", IK, live=False)] = 0.0
    contact_force: Annotated[float, _number(0, 1000, "N", IK)] = 6.0
    free_contact_force: Annotated[float, _number(-1, 1000, "N", IK)] = -1.0
    squeeze_force: Annotated[float, _number(1, 1000, "N", IK)] = 10.0
    max_payload: Annotated[float, _number(0, 100, "kg", IK)] = 2.0
    controllers: Annotated[str, _fixed(IK, **_CONTROLLERS)] = ""
    controller_manager: Annotated[str, _fixed(IK, **_CONTROLLER_MANAGER)] = "controller_manager"
    trajectory_time: Annotated[float, _number(0.005, 0.5, "s", IK, live=False)] = 0.03
    follower: Annotated[str, _fixed(IK)] = ""
    follower_calibration: Annotated[str, _fixed(IK)] = ""
    follower_exit: Annotated[Literal["hold", "limp"], _fixed(IK)] = "hold"

    def changed(self, changes: Mapping[str, Any], source: str = "parameters") -> "Parameters":
        """Return a checked copy of these parameters.

        Args:
            changes: New values by name. A number or a truth value may be given as text.
            source: What an error begins with, such as the file that `changes` came from.

        Raises:
            TeleopError: A name is unknown, or a value is of the wrong type or out of range.
        """
        values = msgspec.structs.asdict(self) | dict(changes)
        if values["frame_aliases"] == EMPTY_LIST:
            values["frame_aliases"] = ()
        if isinstance(values["drive_stiffness"], int | float | str):
            values["drive_stiffness"] = (values["drive_stiffness"],)
        return files.convert(values, Parameters, source)

    @property
    def controller_names(self) -> list[str]:
        names = dict.fromkeys(self.controllers.replace(",", " ").split())
        return [name for name in names if name != "none"]

    @property
    def follower_port(self) -> str:
        return "" if self.follower.lower() == "none" else os.path.expanduser(self.follower)

    @property
    def aliases(self) -> dict[str, str]:
        return dict(alias.split("=") for alias in self.frame_aliases)


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    default: Any
    doc: str
    nodes: tuple[str, ...]
    live: bool  # may be changed while running
    values: str  # range and unit, or the choices
    choices: tuple[str, ...]


def declarations() -> list[Declaration]:
    """Return the declaration of each parameter, in the order of `Parameters`."""
    result, entries = [], re.findall(r"(\w+): (.+?)\.$", Parameters.__doc__ or "", re.M | re.S)
    docs = {name: " ".join(words.split()) for name, words in entries}
    for field in msgspec.structs.fields(Parameters):
        kind, meta = get_args(field.type)
        choices = tuple(choice for choice in get_args(kind) if isinstance(choice, str))
        values = meta.description or ", ".join(choices)
        result.append(
            Declaration(
                field.name,
                field.default,
                docs.get(field.name, ""),
                values=values,
                choices=choices,
                **meta.extra,
            )
        )
    return result


def follower_in(arguments: Mapping[str, Any]) -> str:
    """Return the follower's port that launch `arguments` name, or an empty string if they name none."""
    return Parameters(follower=str(arguments.get("follower", ""))).follower_port

"""Every teleoperation parameter, declared once. ROS, validation and the docs all read this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from aim_teleop_ros import files

INGRESS, FILTER, IK = NODES = ("ee_targets_ingress", "pose_filter", "arm_ik")
EMPTY_LIST = [""]  # A ROS parameter file cannot hold an empty one.


def _fixed(doc: str, *nodes: str, **bounds: Any) -> Meta:
    return Meta(extra={"doc": doc, "nodes": nodes, "live": False}, **bounds)


def _number(low: float, high: float, unit: str, doc: str, *nodes: str, live: bool = True) -> Meta:
    wanted = f"{low:g} to {high:g} {unit}".strip()
    return Meta(
        ge=low, le=high, description=wanted, extra={"doc": doc, "nodes": nodes, "live": live}
    )


def _linear(doc: str, node: str = IK) -> Meta:
    return _number(0.001, 3, "m/s", doc, node)


def _angular(doc: str, node: str = IK) -> Meta:
    return _number(0.01, 10, "rad/s", doc, node)


_Alias = Annotated[str, Meta(pattern=r"^[^=\s]+=[^=\s]+$", description="name=frame")]
_Stiffness = Annotated[float, Meta(ge=0, le=1e9, description="N m/rad, or 0 if it is unknown")]


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable. The constructor checks nothing, so make one as `Parameters().changed({...})`."""

    robot: Annotated[
        str,
        _fixed("The robot to drive: a shipped profile's name, or the path of a profile", *NODES),
    ] = "r1"
    timeout: Annotated[
        float,
        _number(
            0.05, 5, "s", "How long a sender may be silent before the arms hold", *NODES, live=False
        ),
    ] = 0.5

    bind: Annotated[str, _fixed("The IPv4 address on which to listen for senders", INGRESS)] = (
        "127.0.0.1"
    )
    port: Annotated[
        int,
        _number(
            1,
            65535,
            "",
            "The UDP port on which to listen for ee_targets packets",
            INGRESS,
            live=False,
        ),
    ] = 5005
    state_port: Annotated[
        int,
        _number(
            1,
            65535,
            "",
            "A second UDP port, which takes only ee_state_request packets and stops",
            INGRESS,
            live=False,
        ),
    ] = 5006
    key_file: Annotated[
        str,
        _fixed(
            "The file of the key with which every datagram must be signed. A bind other than "
            "loopback needs one, or none to accept unsigned senders",
            INGRESS,
        ),
    ] = ""
    anchor: Annotated[
        Literal["absolute", "on_reset", "on_engage"],
        _fixed(
            "When a sender's pose is anchored to the tool, for packets that give no anchor", INGRESS
        ),
    ] = "on_reset"
    assume_clutch: Annotated[
        bool,
        _fixed(
            "Whether a packet with no clutch field counts as engaged, rather than being refused",
            INGRESS,
        ),
    ] = False
    frame_aliases: Annotated[
        tuple[_Alias, ...],
        _fixed(
            "Other meanings for the names in a packet's frame and ee_frame, each as name=frame",
            INGRESS,
        ),
    ] = ()
    replay: Annotated[
        bool, _fixed("Whether to obey /teleop/targets_in as one more sender", INGRESS)
    ] = False

    fixtures: Annotated[
        str,
        _fixed(
            "The file of the axes that insert mode locks to, or none; by default the scene's",
            FILTER,
        ),
    ] = ""
    filter: Annotated[
        Literal["lowpass", "adaptive"],
        Meta(
            extra={
                "doc": "The filter for a sender whose packets name none",
                "nodes": (FILTER,),
                "live": True,
            }
        ),
    ] = "lowpass"
    position_time_constant: Annotated[
        float,
        _number(
            0, 2, "s", "The time constant with which the lowpass filter smooths position", FILTER
        ),
    ] = 0.075
    orientation_time_constant: Annotated[
        float,
        _number(
            0, 2, "s", "The time constant with which the lowpass filter smooths orientation", FILTER
        ),
    ] = 0.075
    adaptive_cutoff: Annotated[
        float,
        _number(
            0.1,
            30,
            "Hz",
            "The adaptive filter's cutoff frequency while the hand is at rest",
            FILTER,
        ),
    ] = 1.1
    adaptive_linear_beta: Annotated[
        float,
        _number(
            0,
            2000,
            "1/m",
            "How much the adaptive filter's cutoff rises with the hand's speed",
            FILTER,
        ),
    ] = 150.0
    adaptive_angular_beta: Annotated[
        float,
        _number(
            0,
            500,
            "1/rad",
            "How much the adaptive filter's cutoff rises with the hand's turning speed",
            FILTER,
        ),
    ] = 30.0
    grip_time_constant: Annotated[
        float, _number(0, 2, "s", "The time constant with which the grip is smoothed", FILTER)
    ] = 0.047
    grip_deadband: Annotated[
        float,
        _number(
            0, 0.5, "", "The least change of grip that is followed, unless it is to 0 or 1", FILTER
        ),
    ] = 0.02
    catch_up_linear_speed: Annotated[
        float,
        _linear(
            "The speed at which the tool closes a gap to the sender's position, as on engaging",
            FILTER,
        ),
    ] = 0.15
    catch_up_angular_speed: Annotated[
        float,
        _angular(
            "The speed at which the tool closes a gap to the sender's orientation, as on engaging",
            FILTER,
        ),
    ] = 1.0

    free_linear_speed: Annotated[float, _linear("The tool's top speed, in any mode")] = 1.0
    free_angular_speed: Annotated[float, _angular("The tool's top turning speed, in any mode")] = (
        3.0
    )
    precision_linear_speed: Annotated[
        float, _linear("The tool's top speed while the sender asks for precision")
    ] = 0.05
    precision_angular_speed: Annotated[
        float, _angular("The tool's top turning speed while the sender asks for precision")
    ] = 0.3
    insert_linear_speed: Annotated[float, _linear("The tool's top speed in insert mode")] = 0.1
    insert_angular_speed: Annotated[
        float, _angular("The tool's top turning speed in insert mode")
    ] = 0.5
    rotate_angular_speed: Annotated[
        float, _angular("The tool's top turning speed in rotate mode")
    ] = 1.5
    speed_scale: Annotated[
        float, _number(0.01, 1, "", "The share of every speed limit that the arms may use", IK)
    ] = 1.0
    max_following_error: Annotated[
        float,
        _number(
            0.01,
            1,
            "rad",
            "The furthest that a joint's command may be from its measured position",
            IK,
        ),
    ] = 1.0
    record_ticks: Annotated[
        bool,
        _fixed("Whether to keep /teleop/tick for a recorder that joins late; record:= sets it", IK),
    ] = False
    scene: Annotated[
        str,
        _fixed(
            "The scene: a shipped one's name, the path of a file, or none; by default the profile's",
            FILTER,
            IK,
        ),
    ] = ""

    drive_lag: Annotated[
        float,
        _number(
            0,
            0.3,
            "s",
            "How far the drives trail their command; 0 if unknown, which turns all compensation off",
            IK,
            live=False,
        ),
    ] = 0.0
    drive_delay: Annotated[
        float,
        _number(
            0,
            0.5,
            "s",
            "The delay from a command to the joint states that show it, besides drive_lag",
            IK,
            live=False,
        ),
    ] = 0.0
    drive_sags: Annotated[
        bool, _fixed("Whether the drives bear the arms' own weight, with gravity not cancelled", IK)
    ] = False
    drive_stiffness: Annotated[
        tuple[_Stiffness, ...],
        _fixed(
            "The drives' stiffness in N m/rad, for all arm joints or for each; 0 if unknown", IK
        ),
    ] = (0.0,)
    contact_force: Annotated[
        float,
        _number(
            0,
            1000,
            "N",
            "The force with which an arm may press in insert mode or with precision; "
            "0 for the same as free_contact_force",
            IK,
        ),
    ] = 6.0
    free_contact_force: Annotated[
        float,
        _number(
            -1,
            1000,
            "N",
            "The force with which an arm may press in the other modes; "
            "-1 for 40 N, or less to suit a small arm; 0 for no bound",
            IK,
        ),
    ] = -1.0
    max_payload: Annotated[
        float,
        _number(
            0, 100, "kg", "The heaviest part that a gripper may lift while its force is bounded", IK
        ),
    ] = 2.0

    controllers: Annotated[
        str,
        _fixed(
            "The ros2_control controllers to feed, with commas between them; or none",
            IK,
            pattern=r"^\s*([A-Za-z_]\w*\s*(,\s*|$))*$",
            description="names, such as arm_controller,gripper_controller",
        ),
    ] = ""
    controller_manager: Annotated[
        str,
        _fixed(
            "The node that has those controllers, which are in its namespace",
            IK,
            pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$",
            description="a node's name",
        ),
    ] = "controller_manager"
    trajectory_time: Annotated[
        float,
        _number(
            0.005,
            0.5,
            "s",
            "The time in which a joint trajectory controller is to reach each command",
            IK,
            live=False,
        ),
    ] = 0.03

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
    result = []
    for field in msgspec.structs.fields(Parameters):
        kind, meta = get_args(field.type)
        choices = tuple(choice for choice in get_args(kind) if isinstance(choice, str))
        values = meta.description or ", ".join(choices)
        result.append(
            Declaration(field.name, field.default, values=values, choices=choices, **meta.extra)
        )
    return result

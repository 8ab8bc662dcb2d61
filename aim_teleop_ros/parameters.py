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


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    robot: Annotated[str, _fixed("A shipped profile's name, or the path of one", *NODES)] = "r1"
    timeout: Annotated[
        float, _number(0.05, 5, "s", "Silence after which the arms hold", *NODES, live=False)
    ] = 0.5

    bind: Annotated[str, _fixed("IPv4 address to listen on", INGRESS)] = "127.0.0.1"
    port: Annotated[int, _number(1, 65535, "", "UDP port for ee_targets", INGRESS, live=False)] = (
        5005
    )
    state_port: Annotated[
        int,
        _number(1, 65535, "", "Second UDP port, for ee_state_request only", INGRESS, live=False),
    ] = 5006
    key_file: Annotated[str, _fixed("Key with which datagrams must be signed", INGRESS)] = ""
    anchor: Annotated[
        Literal["absolute", "on_reset", "on_engage"], _fixed("For packets that name none", INGRESS)
    ] = "on_reset"
    assume_clutch: Annotated[bool, _fixed("Read a missing clutch as 1", INGRESS)] = False
    frame_aliases: Annotated[
        tuple[_Alias, ...],
        _fixed("Other meanings for frame and ee_frame names, as name=frame", INGRESS),
    ] = ()
    replay: Annotated[bool, _fixed("Treat /teleop/targets_in as one more sender", INGRESS)] = False

    fixtures: Annotated[
        str,
        _fixed("File of the axes that insert locks to, or none; by default the scene's", FILTER),
    ] = ""
    filter: Annotated[
        Literal["lowpass", "adaptive"],
        Meta(extra={"doc": "How poses are smoothed", "nodes": (FILTER,), "live": True}),
    ] = "lowpass"
    position_time_constant: Annotated[float, _number(0, 2, "s", "Of lowpass", FILTER)] = 0.075
    orientation_time_constant: Annotated[float, _number(0, 2, "s", "Of lowpass", FILTER)] = 0.075
    adaptive_cutoff: Annotated[float, _number(0.1, 30, "Hz", "Of adaptive, at rest", FILTER)] = 1.1
    adaptive_linear_beta: Annotated[
        float, _number(0, 2000, "1/m", "Rise of that cutoff with speed", FILTER)
    ] = 150.0
    adaptive_angular_beta: Annotated[
        float, _number(0, 500, "1/rad", "Rise of that cutoff with turning speed", FILTER)
    ] = 30.0
    grip_time_constant: Annotated[float, _number(0, 2, "s", "Of the grip's filter", FILTER)] = 0.047
    grip_deadband: Annotated[
        float, _number(0, 0.5, "", "Smaller changes of grip are ignored, except to 0 or 1", FILTER)
    ] = 0.02
    catch_up_linear_speed: Annotated[float, _linear("At which a gap closes", FILTER)] = 0.15
    catch_up_angular_speed: Annotated[float, _angular("At which a gap closes", FILTER)] = 1.0

    free_linear_speed: Annotated[float, _linear("Top speed of the tool")] = 1.0
    free_angular_speed: Annotated[float, _angular("Top speed of the tool")] = 3.0
    precision_linear_speed: Annotated[float, _linear("Top speed with precision")] = 0.05
    precision_angular_speed: Annotated[float, _angular("Top speed with precision")] = 0.3
    insert_linear_speed: Annotated[float, _linear("Top speed in insert")] = 0.1
    insert_angular_speed: Annotated[float, _angular("Top speed in insert")] = 0.5
    rotate_angular_speed: Annotated[float, _angular("Top speed in rotate")] = 1.5
    record_ticks: Annotated[
        bool, _fixed("Keep /teleop/tick for a recorder that joins late; set by record:=", IK)
    ] = False
    scene: Annotated[
        str,
        _fixed(
            "A shipped scene's name, the path of one, or none; by default the profile's", FILTER, IK
        ),
    ] = ""

    def changed(self, changes: Mapping[str, Any], source: str = "parameters") -> "Parameters":
        """A copy with `changes`, checked. Errors begin with `source`."""
        values = msgspec.structs.asdict(self) | dict(changes)
        if values["frame_aliases"] == EMPTY_LIST:
            values["frame_aliases"] = ()
        return files.convert(values, Parameters, source)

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

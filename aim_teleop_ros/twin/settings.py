"""The twin's settings, declared once for the launch file, the node, the doctor and plain Python."""

# ruff: noqa: RUF009 (`_setting` returns a `field`)

import contextlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.twin.config import DEFAULT_PATH, Config, load_config
from aim_teleop_ros.twin.units import DEGREES, UNITS

SOURCES = ("aws", "mqtt", "synthetic")


def _setting(default: str, description: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices})


@dataclass(frozen=True, slots=True)
class Settings:
    """The twin's settings. Each field is an argument, with its description and default below.

    Raises TeleopError if a value is not one of its field's choices, or if `endpoint` is malformed.
    """

    source: str = _setting("aws", "Where the arm's telemetry comes from", SOURCES)
    config: str | Path = _setting(
        "",
        "The path of config.json, which names the device and its topic; by default the package's own",
    )
    endpoint: str = _setting(
        "", "The broker, as host:port; by default the account's own for aws, and localhost for mqtt"
    )
    calibration: str | Path = _setting(
        "raw", "How servo positions become angles: raw, centered, or a LeRobot calibration file"
    )
    joint_names: str = _setting(
        "",
        "The names to publish the joints under: usd, or renamings such as gripper=Jaw,elbow_flex=Elbow",
    )
    tls: str = _setting(
        "auto",
        "Whether to use TLS with source mqtt; auto is true with ca_file or port 8883",
        ("auto", "true", "false"),
    )
    ca_file: str | Path = _setting(
        "", "A file of PEM certificates to trust instead of the system's"
    )
    username: str = _setting("", "The user name for the broker, with source mqtt")
    password_file: str | Path = _setting(
        "", "A file that holds the password for the broker, with source mqtt"
    )
    units: str = _setting(
        "auto",
        "The units of the telemetry's positions; auto tells them apart by their values",
        UNITS,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "tls", str(self.tls).lower())
        for each in fields(self):
            value, choices = getattr(self, each.name), each.metadata["choices"]
            if choices and value not in choices:
                raise TeleopError(f"{each.name} is {value!r}; {expected(value, choices)}")
        if self.units == DEGREES and str(self.calibration).lower() == "raw":
            # Degrees are measured from mid-range, so the model's zeros must be there too.
            object.__setattr__(self, "calibration", "centered")
        if self.endpoint:
            parse_endpoint(self.endpoint, 1)

    def load_config(self) -> Config:
        """Return the config file that these settings name. Raises `TeleopError` if it is invalid."""
        return load_config(self.config or DEFAULT_PATH, aws=self.source == "aws")


class Declaration(NamedTuple):
    name: str
    default: str
    description: str
    choices: tuple[str, ...]


DECLARATIONS = tuple(
    Declaration(each.name, str(each.default), **each.metadata) for each in fields(Settings)
)


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_endpoint(text: str, default_port: int) -> Endpoint:
    """Parse `host`, `host:port` or `[v6 address]:port`. Raises TeleopError for anything else."""
    text = text.strip()
    if "@" in text:  # Not echoed, since it may hold a password.
        raise TeleopError(
            "endpoint holds a user; expected host:port, with username and password_file"
        )
    with contextlib.suppress(ValueError):
        url = urlsplit(f"//{text}")
        if url.hostname and url.netloc == text and url.port != 0 and " " not in text:
            return Endpoint(url.hostname, url.port or default_port)
    raise TeleopError(f"endpoint is {text!r}; expected host:port, such as localhost:1883")

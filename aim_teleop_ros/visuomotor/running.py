"""Connects to a policy that a user names: a server by its address, or a model in this process."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import structs

from aim_teleop_ros.errors import expected, printable
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.senders.policy.features import PolicyError, Stated
from aim_teleop_ros.senders.policy.server import Server, check_address
from aim_teleop_ros.visuomotor.model import Model, load_model


class _InProcess(Server):
    """Answers from a model in this process, as that model's server would."""

    def __init__(self, name: str, model: Model) -> None:
        super().__init__(name)
        self._model = model

    def _open(self, seconds: float) -> Stated:
        return structs.asdict(self._model.features)

    def _exchange(self, observation: Mapping[str, Any]) -> Any:
        return self._model.answer(observation)


class Policy(NamedTuple):
    name: str  # an address or a path
    model: Model | None = None

    @classmethod
    def named(cls, name: str) -> "Policy":
        """Raises `TeleopError` if `name` is neither a server's address nor a whole model's folder."""
        if "://" not in name:
            return cls(name, load_model(name))
        check_address(name)
        return cls(name)

    @property
    def cameras(self) -> tuple[str, ...]:
        """A model's cameras. Those of a server are not known before it is connected to."""
        return self.model.features.cameras if self.model else ()

    def count_trained_on(self, seeds: range) -> int:
        runs = self.model.design.seeds if self.model else ()
        return sum(len(range(max(a, seeds.start), min(b + 1, seeds.stop))) for a, b in runs)

    def connection(self) -> Server:
        return _InProcess(self.name, self.model) if self.model else Server(self.name)

    def check_fit(self, robot: Robot, scene: Scene) -> None:
        """Raise `PolicyError` if this is a model for another robot, or for other cameras."""
        if not self.model:
            return
        rig, cameras = self.model.design.rig, {each.name: each for each in cameras_of(robot, scene)}
        if rig.arms != {arm_id: arm.joints for arm_id, arm in robot.arms.items()}:
            raise PolicyError(
                f"{self.name} is a model for the robot {printable(rig.robot)}, whose joints differ "
                f"from {robot.urdf.name}'s; run it on the robot that it was trained for"
            )
        # A real camera's name may come from the launch, so only the pictures' arrival can check it.
        for name in filter(rig.cameras.__contains__, self.cameras):
            if name not in cameras:
                raise PolicyError(
                    f"{self.name} needs the camera {name}, which the scene lacks; "
                    f"{expected(name, cameras)}"
                )
            ours, theirs = map(structs.asdict, (rig.cameras[name], cameras[name]))
            if key := next((key for key in ours if ours[key] != theirs[key]), ""):
                raise PolicyError(
                    f"{self.name} was trained with the {key} of camera {name} as "
                    f"{printable(str(ours[key]))}, and here it is {theirs[key]}; restore that "
                    "camera, or train again"
                )

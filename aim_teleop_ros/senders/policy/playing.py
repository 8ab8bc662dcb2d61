"""Observes the robot for a policy, and plays its actions as a sender's packets."""

import contextlib
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import Driver
from aim_teleop_ros.senders.policy.checks import check_actions
from aim_teleop_ros.senders.policy.encoding import Encoder
from aim_teleop_ros.senders.policy.features import STATE, Stated, agreed, read_features
from aim_teleop_ros.senders.policy.observing import Observer, Pictures, no_pictures
from aim_teleop_ros.senders.policy.server import Server
from aim_teleop_ros.senders.policy.vectors import pose_from
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo
from aim_teleop_ros.senders.scripting.scripts import Script

T = TypeVar("T")
FIRST_WAIT = 120.0  # s; a server may compile its model during the first request
LATER_WAIT = 10.0  # s for each answer after the first
REMIND_AFTER = 3.0  # s of waiting, after which the user is told of it


class Options(NamedTuple):
    """The user's settings for a policy, other than its address and its task."""

    features: Stated = {}  # noqa: RUF012
    first_wait: float = FIRST_WAIT  # s for the connection, and again for the first answer
    default_prompt: str = ""  # used if neither the task nor the features give one

    @classmethod
    def parsed(cls, features: str, wait: str, name_of_wait: str = "policy_wait") -> "Options":
        """Return the options for a path and a number as the user typed them. Either may be empty."""
        with contextlib.suppress(ValueError):
            if 1 <= (seconds := float(wait or FIRST_WAIT)) <= 3600:
                return cls(read_features(features) if features else {}, seconds)
        raise TeleopError(f"{name_of_wait} is {wait!r}; expected seconds, from 1 to 3600")


DEFAULTS = Options()


def policy_script(
    connection: Callable[[], Server],
    task: str = "",
    pictures: Pictures = no_pictures,
    options: Options = DEFAULTS,
) -> Script:
    """Return a script that runs the policy. Each run has a connection of its own."""

    def script(context: ScriptContext) -> Steps:
        with connection() as server:
            yield from Player(context, server, task, pictures, options).steps()

    return script


class Player:
    """Asks a policy for actions and plays them.

    The playback clock counts action steps. It pauses when the actions run out, so a slow policy is
    waited for and none of its motion is skipped.

    Args:
        block: In lock step, a function that returns once a future is done, so that no simulated
            time passes while the server works.
    """

    def __init__(
        self,
        context: ScriptContext,
        server: Server,
        task: str,
        pictures: Pictures,
        options: Options = DEFAULTS,
        block: Callable[["Future[Any]"], object] = lambda _: None,
    ) -> None:
        self._context, self._server, self._task = context, server, task
        self._observer, self._options, self._block = Observer(context, pictures), options, block
        self._rows = np.empty((0, 0))  # plain: the state that was observed, and then the actions
        self._clock = 0.0  # in steps, as are the next two
        self._origin = 0.0  # the time of `_rows[0]`
        self._due = 0.0  # the time of the next observation

    def steps(self) -> Steps:
        """Yield packets indefinitely, or until a `TeleopError` is raised."""
        context, options = self._context, self._options
        context.say("Waiting for the policy")
        connecting = self._server.connect(options.first_wait)
        features = agreed(options.features, (yield from self._wait(connecting, options.first_wait)))
        context.fields["inputs"] = {"driver": Driver.POLICY}
        yield from context.engage()
        encoder = yield from self._observer.encoder(features)
        thinking, last = self._think(encoder), context.now
        while True:
            if len(self._rows) and not context.waits_for_robot():
                # A reply's first action is for one step after its observation. So the clock may run
                # that far past `_due` while the server works, even with no action left.
                limit = max(self._origin + len(self._rows) - 1, self._due + 1)
                passed = min(0.1, context.now - last) * features.fps
                self._clock = max(self._clock, min(limit, self._clock + passed))
            last = context.now
            next(thinking)
            context.hands.observe(context.session)
            if len(self._rows):
                self._play(encoder)
            yield context.packet()

    def _wait(self, future: "Future[T]", seconds: float, told: bool = False) -> StepsTo[T]:
        """Hold the arms for up to `seconds` until `future` is done. If `told`, always announce the end."""
        context, began, reminders = self._context, self._context.now, 0
        self._block(future)
        while not future.done():
            if (waited := context.now - began) > seconds:
                raise self._server.silence(seconds, can_be_set=not len(self._rows))
            if waited > (reminders + 1) * REMIND_AFTER:
                reminders += 1
                context.say(f"Waiting for the policy: {waited:.0f} s of up to {seconds:g}")
            yield context.packet()
        result = future.result()
        if told or (reminders and len(self._rows)):
            context.say("The policy drives")
        return result

    def _think(self, encoder: Encoder) -> Steps:
        features, options = encoder.features, self._options
        prompt = self._task or features.prompt or options.default_prompt
        while True:
            observation = yield from self._observer.observe(encoder)
            # Keeping to the schedule stops the time that observing takes from adding up.
            origin = self._due if self._clock <= self._due + 1 else self._clock
            is_first = not len(self._rows)
            asking = self._server.ask(encoder.request(observation, prompt))
            patience = options.first_wait if is_first else LATER_WAIT
            actions = yield from self._wait(asking, patience, told=is_first)
            check_actions(encoder, actions, observation[STATE])
            self._rows = encoder.decoded(np.vstack([observation[STATE], actions]))
            steps = min(len(actions), features.actions_to_run or math.ceil(len(actions) / 2))
            self._origin, self._due = origin, origin + steps
            while self._clock < self._due - 1e-6:
                yield None

    def _play(self, encoder: Encoder) -> None:
        # The first row is the measured state, to which a gripper that holds a part must not open.
        last = len(self._rows) - 1
        step, share = divmod(min(max(1.0, self._clock - self._origin), last), 1.0)
        first, second = self._rows[int(step)], self._rows[min(int(step) + 1, last)]
        row = first + share * (second - first)
        if encoder.torso_columns:
            self._context.fields["torso_joints"] = row[[*encoder.torso_columns.values()]].tolist()
        for arm, columns in encoder.columns.items():
            if arm in encoder.features.idle_arms:
                continue
            hand, (*place, grip) = self._context.hands[arm], row[columns].tolist()
            hand.set_grip(grip)
            if encoder.features.action == "joints":
                hand.joints = tuple(place)
            else:
                try:
                    hand.pose = pose_from(place)
                except ValueError:
                    problem = "the policy's poses turn by half a turn in a step"
                    raise ScriptFailure(problem) from None

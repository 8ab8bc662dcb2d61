"""Timing presets for the built-in simulator, which is either ideal or imitates Isaac Sim's bridge."""

from typing import NamedTuple

STALL_PERIOD = 8.0  # s


class Behaviour(NamedTuple):
    rate: float  # Hz in real time; each tick reads one command and publishes one state
    real_time_factor: float = 1.0
    like_bridge: bool = False  # joints are shuffled, and a reset sets time back to 0
    stall: float = 0.0  # s for which it freezes, in every `STALL_PERIOD`
    sags: bool = False  # gravity is not cancelled, as in Isaac Lab's scenes

    def is_stalled(self, running_for: float) -> bool:
        return running_for % STALL_PERIOD > STALL_PERIOD - self.stall


BEHAVIOURS = {
    "ideal": Behaviour(100.0),
    "bridge": Behaviour(60.0, like_bridge=True),
    "slow_bridge": Behaviour(20.0, real_time_factor=0.3, like_bridge=True, stall=1.0),
    "gravity": Behaviour(60.0, like_bridge=True, sags=True),
}

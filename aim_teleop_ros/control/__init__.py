"""From targets to joint commands. `converter` runs a tick, in which `supervisor` says whether the
arms may move, targeting/ where their tools are to be, ik/ where the joints go, and `limiter` how fast.
"""

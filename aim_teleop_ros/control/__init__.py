"""Turns targets into joint commands. `converter` runs one tick.

In a tick, safety/ decides whether the arms may move, targeting/ where their tools should be, ik/ how the
joints move, and drives/ what the drives are sent.
"""

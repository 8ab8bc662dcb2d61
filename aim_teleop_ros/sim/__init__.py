"""The simulators, each built from a robot and a scene, and the checks on any simulator."""

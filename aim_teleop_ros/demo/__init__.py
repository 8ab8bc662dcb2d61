"""Scripts run against the whole stack and judged on the simulated robot: live, or in lock step."""

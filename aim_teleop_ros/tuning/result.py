"""Formats the measured drives as a summary and as a ROS 2 parameter file."""

from aim_teleop_ros.tuning.fit import Drives

LATE = 0.02  # s; the controller always tolerates a delay up to this


def summary(drives: Drives) -> list[str]:
    lines = [f"The drives trail by {1e3 * drives.lag:.0f} ms."]
    if drives.delay > LATE:
        lines.append(f"A further delay of {1e3 * drives.delay:.0f} ms cannot be compensated.")
    if drives.stiffness:
        lines.append(
            f"They sag by up to {drives.sag:.4f} rad, which gives {drives.stiffness:.0f} N m/rad."
        )
    else:
        lines.append(
            f"They rest within {drives.sag:.4f} rad of their command, which does not reveal their "
            "stiffness. Add it as drive_stiffness, if you know it, to bound contact force."
        )
    return lines


def parameter_file(drives: Drives) -> str:
    values = [f"drive_lag: {drives.lag:.4f}", f"drive_sags: {str(bool(drives.stiffness)).lower()}"]
    if drives.stiffness:
        values.append(f"drive_stiffness: [{drives.stiffness:.1f}]")
    if drives.delay > LATE:
        values.append(f"drive_delay: {drives.delay:.3f}")
    comments = [f"# {line}" for line in ("Measured by aim-teleop tune.", *summary(drives))]
    return "\n".join([*comments, "/**:", "  ros__parameters:", *(f"    {v}" for v in values), ""])

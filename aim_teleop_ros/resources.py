"""Where config/, launch/, msg/ and config.json are, however the package was installed."""

from pathlib import Path

MODULE = Path(__file__).resolve().parent


def _find_share() -> Path:
    wheel, checkout = MODULE / "share", MODULE.parent
    colcon = (prefix / "share" / "aim_teleop" for prefix in MODULE.parents)
    return next(path for path in (wheel, checkout, *colcon) if (path / "package.xml").is_file())


SHARE = _find_share()
CONFIG = SHARE / "config"

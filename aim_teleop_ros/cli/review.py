"""Find robotics faults in ROS 2 bags and Python source. It needs no ROS and changes nothing.

The exit code is 1 if there is a Critical finding, 2 if nothing could be reviewed, and otherwise 0.
"""

import argparse
import itertools
import os
import sys
from pathlib import Path

from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.review.page import as_html
from aim_teleop_ros.review.paths import review_paths
from aim_teleop_ros.review.rules import Severity
from aim_teleop_ros.review.terminal import as_json, print_report
from aim_teleop_ros.robot.urdf import read_urdf

EXAMPLES = """\
  aim-teleop review runs/first --html first.html
  aim-teleop review their_bag.mcap --urdf their_robot.urdf
  aim-teleop review src --angles aim --json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a bag, a Python file or a folder")
    parser.add_argument("--urdf", metavar="FILE", help="joint limits, in place of the bag's own")
    parser.add_argument(
        "--angles",
        choices=("ros", "aim"),
        default="ros",
        help="the source's roll, pitch and yaw: right-handed (default), or AIM's left-handed",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument(
        "--html",
        nargs="?",
        const="-",
        metavar="FILE.html",
        help="write one self-contained page, with plots of each bag; without a file, print it "
        "into a pipe, or on a terminal write a new review.html",
    )
    parser.add_argument(
        "--fail-on",
        choices=[each.value for each in Severity],
        default="critical",
        help="the mildest finding that gives exit code 1 (default: critical)",
    )


def run(args: argparse.Namespace) -> int:
    unnamed = args.html == "-"
    piped = unnamed and not sys.stdout.isatty()
    if piped and args.json:
        raise TeleopError("--json and --html cannot both be printed; give --html a file")
    page = None if args.html in (None, "-") else _page_path(args.html)
    with progress() as show:
        report = review_paths(
            [Path(os.path.expanduser(path)) for path in args.paths],
            angles=args.angles,
            urdf=read_urdf(args.urdf) if args.urdf else None,
            charts=args.html is not None,
            progress=show,
        )
    if piped:
        print(as_html(report))
    elif args.json:
        print(as_json(report))
    else:
        print_report(report)
    if page:
        try:
            page.write_text(as_html(report), encoding="ascii")
        except OSError as error:
            raise TeleopError(f"--html {page}: {error.strerror}; name another file") from None
    elif unnamed and not piped:
        print(f"wrote {_write_new_page(as_html(report))}", file=sys.stderr)
    ranks = list(Severity)
    return int(any(map(report.standing, ranks[: ranks.index(args.fail_on) + 1])))


def _write_new_page(text: str) -> str:
    """Write `text` to a new review file without overwriting any, and return the file's name."""
    numbered = (f"review-{number}.html" for number in itertools.count(2))
    name = "review.html"
    while True:
        try:
            with open(name, "x", encoding="ascii") as file:
                file.write(text)
            return name
        except FileExistsError:
            name = next(numbered)
        except OSError as error:
            raise TeleopError(f"{name}: {error.strerror}; give --html a file elsewhere") from None


def _page_path(name: str) -> Path:
    """Return the checked path for the page. Requiring .html keeps `--html a.py b.py` from losing a.py."""
    path = Path(os.path.expanduser(name))
    if path.suffix.lower() not in (".html", ".htm"):
        raise TeleopError(f"--html {name}: expected the name of the page, such as review.html")
    if not path.parent.is_dir():
        raise TeleopError(f"--html {name}: there is no folder {path.parent}; make it first")
    return path

"""Write a new signing key that only you can read. Copy it securely to each sender's machine."""

import argparse

from aim_teleop_ros.link.signing import write_key

EXAMPLES = """\
  aim-teleop keygen teleop.key
  aim-teleop up bind:=0.0.0.0 key_file:=teleop.key
  aim-teleop send keyboard --ip 192.0.2.7 --key-file teleop.key"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the new key file, which must not exist")


def run(args: argparse.Namespace) -> int:
    write_key(args.file)
    print(f"wrote {args.file}; use key_file:={args.file} and --key-file {args.file}")
    return 0

"""`./run bench [NAME ...]` runs benchmarks/bench_NAME.py, or all; it exits 1 if a bound is missed."""

import importlib
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "test"))

from support.isolation import isolate  # noqa: E402

_PARTED = ("wide", "multiply", "policy")  # Words after these names choose some of their parts.


def main(asked):
    names = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    asked = dict(each.partition(":")[::2] for each in asked)  # as in wide:review,twin
    if not set(asked) <= set(names) or any(words for n, words in asked.items() if n not in _PARTED):
        print(
            f"usage: ./run bench [NAME ...], with names from: {', '.join(names)}, "
            + ", ".join(f"{name}:WORD" for name in _PARTED)
        )
        return 2
    isolate()
    held = True
    for name in asked or names:
        module = importlib.import_module(f"benchmarks.bench_{name}")
        print(f"{name}: {module.__doc__.splitlines()[0]}", flush=True)
        for figure in module.run(*filter(None, asked.get(name, "").split(","))):
            print(figure, flush=True)
            held &= figure.holds
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

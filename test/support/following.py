"""An operator who does what the console's guide says, with no browser."""

import math

WAYS = {"forward": 0, "back": 0, "left": 1, "right": 1, "up": 2, "down": 2}


def is_finished(shown):
    return shown["task"]["step"] == "Every goal is met"


def follow(pages, until=is_finished, most_steps=40, say=lambda line: None):
    """Do as the page says, by the requests that its buttons and handles make."""
    said, twist = [], 0.0  # A part that is blocked is turned further each time, either way.
    while not until(shown := pages.shown()):
        task, arm = shown["task"], next(arm["id"] for arm in shown["arms"] if arm["active"])
        step, control, moves = task["step"], task["control"], [m["words"] for m in task["moves"]]
        said.append(f"{step} {moves} {shown['halts']}")
        say(said[-1])
        assert len(said) < most_steps, "\n".join(said)
        if step.startswith("Wait"):
            for _ in range(12):
                pages.wait(0.1)
                pages.shown()
            continue
        assert control or moves, "\n".join(said)
        if step.startswith("Choose"):
            choice = {"arm": control} if control in "LR" else {"arm": arm, "mode": control}
            pages.ask("a", "select", 0.2, **choice)
            continue
        pages.ask("a", "clutch", 0, held=True)
        for _ in range(80 if control else 0):
            pages.ask("a", "press", 0.07, key=control)
            if pages.shown()["task"]["step"] != step:
                break
        if any("presses" in line for line in shown["halts"]) and moves:
            twist = -math.copysign(abs(twist) % 6 + 1.5, twist)
            moves.append(f"{abs(twist)} degrees {'clockwise' if twist > 0 else 'anticlockwise'}")
        for size, unit, way in map(str.split, moves):
            by, turn = [0.0] * 3, [0.0] * 3
            if unit == "mm":
                by[WAYS[way]] = float(size) * (1e-3 if way in ("forward", "left", "up") else -1e-3)
            else:
                turn[2] = math.radians(float(size)) * (-1 if way == "clockwise" else 1)
            pages.drag("a", 0.5, by, turn)
            while not pages.sender.view.hands.have_settled:
                pages.stay("a", 0.1)
        for _ in range(3):  # A real page is shown the robot all the time.
            pages.ask("a", "alive", 0.11)
            pages.shown()
        pages.ask("a", "clutch", 0.2, held=False)
        pages.shown()
        pages.wait(0.2)
    return said

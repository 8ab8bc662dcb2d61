import time


def wait_for(condition, timeout=60.0, what="the condition"):
    """The first true value of `condition()`. `what` may be a function, called only on failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.01)
    return value

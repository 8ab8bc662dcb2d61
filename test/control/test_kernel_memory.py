"""A kernel that is compiled without numba's runtime never frees an array that it is given back."""

import sys
import tracemalloc

from support.body import Body
from support.harness import moved


def test_kernels_keep_no_memory_through_travel_contact_leaning_and_linking():
    body = Body(scene="tray", torso="auto")
    body.take_tray()
    tracemalloc.start()
    try:
        for by, mode in (((0, 0, -0.01), "insert"), ((0.3, 0, 0.05), "free")):
            goals = {arm: moved(body.tool(arm), by) for arm in "LR"}
            body.lead(goals, 0.6, 0.4, mode=mode, linked=1)
        body.travel({"L": moved(body.tool("L"), (-0.03, 0, 0))}, linked=1)
        sys._clear_type_cache()  # It keeps a varying number of the names that numba looks up.
        kept = tracemalloc.take_snapshot().filter_traces(
            [tracemalloc.Filter(True, "*/compiled.py")]
        )
    finally:
        tracemalloc.stop()
    assert len(kept.traces) < 10  # of over 200 ticks; the last results are still in use

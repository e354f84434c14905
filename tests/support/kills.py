"""A seeded choice of ways to kill a run. LADLE_KILLS=N takes all steps, and N moments."""

import os
import random
import time
from functools import partial

MOMENTS = int(os.environ.get("LADLE_KILLS", "0"))


def _kill_after(ladle, command, seconds):
    with ladle.start(*command) as process:
        time.sleep(seconds)
        process.kill()


def some_kills(place, command, seed, steps, moments):
    """Runs the command once. Returns functions that each run it and kill it: at one of its steps
    that change the file system, or at a random moment."""
    chance, began = random.Random(seed), time.monotonic()
    found = place.steps(command)
    duration = time.monotonic() - began
    chosen = found if MOMENTS else chance.sample(found, min(steps, len(found)))
    delays = [chance.uniform(0, duration) for _ in range(MOMENTS or moments)]
    print(f"{seed}: {len(chosen)} steps, {len(delays)} moments")
    return [partial(place.kill, command, step) for step in chosen] + [
        partial(_kill_after, place.ladle, command, delay) for delay in delays
    ]

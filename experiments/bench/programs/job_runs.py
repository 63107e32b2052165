"""What the framework jobs share: their command line, their timer, and the JSON that they print."""

import argparse
import fcntl
import json
import os
import time
from collections.abc import Callable
from typing import Any

# A step returns an array of its results. A job builds one, plain or with its library's offloading.
Step = Callable[[], Any]
Job = Callable[[bool], Step]
Report = dict[str, object]


def time_steps(step: Step, count: int) -> Report:
    seconds, results = [], []
    for _ in range(count):
        start = time.monotonic()
        results += step().flatten().tolist()
        seconds.append(time.monotonic() - start)
    return {"step_seconds": seconds, "results": results}


def main(measure: Callable[[Job, bool, int], Report], *jobs: Job) -> None:
    by_name = {job.__name__: job for job in jobs}
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=by_name)
    parser.add_argument("steps", type=int)
    parser.add_argument("ways", nargs="+", choices=("plain", "offloaded"))
    parser.add_argument("--lock", help="jobs take turns on the GPU by this file")
    options = parser.parse_args()
    if options.lock:
        fcntl.flock(os.open(options.lock, os.O_CREAT), fcntl.LOCK_EX)
    job = by_name[options.job]
    print(json.dumps({way: measure(job, way != "plain", options.steps) for way in options.ways}))

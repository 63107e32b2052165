"""The stack of live memory as the plots draw it: its axis, and its bands' order and colours."""

from collections import Counter

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from umtune import style
from umtune.command import Json

WHITENESS = (0.15, 0.45, 0.3, 0.55)  # of the bands of one hue in turn; black text reads on each
POOL_GREY = "#c4cad1"
HUES = [style.HUES[i] for i in (0, 2, 1, 3, 4, 5, 6)]  # without the grey, and far from each other
MOST_BANDS_WITH_OWN_HUES = 40
MOST_NAME_LETTERS, MOST_STACK_LETTERS = 120, 1500


def mean_lifetime(steps: list[int], calls: int) -> float:
    sizes = np.array(steps[1::3], float)
    return float(np.diff([*steps[::3], calls]) @ sizes / sizes.max()) if sizes.any() else 0


def describe(band: Json, shown: Json) -> Json:
    group = "" if band["group"] is None else shown["groups"][band["group"]]["name"]
    name, stack = f"{band['objects']:,} smaller objects", ""
    if band["object"] is not None:
        row = shown["objects"][band["object"]]
        name = row["name"] + " (rest of pool)" * band["rest_of_pool"]
        stack = row["stack"] or row["site"]
    return {
        "name": style.label(name, MOST_NAME_LETTERS),
        "group": style.label(group, MOST_NAME_LETTERS) if len(shown["groups"]) > 1 else "",
        "stack": stack[:MOST_STACK_LETTERS],
        "steps": band["steps"],
        "rest_of_pool": band["rest_of_pool"],
    }


def stretched(stack: Json) -> Json:
    """Gives half the width to the calls alike, and half to the GPU's time. So neither a long kernel
    nor memory that lives between two launches is too narrow to see."""
    calls, _, seconds = np.array(stack["milestones"] or [[0, 0, 0]], float).T
    extra = seconds * (stack["calls"] / seconds[-1] if seconds[-1] else 0)

    def moved(rows: list[int], width: int) -> list[int]:
        """The first of each `width` numbers is a call."""
        rows = rows.copy()
        old = np.array(rows[::width], int)
        rows[::width] = (old + np.interp(old, calls, extra).astype(int)).tolist()
        return rows

    return stack | {
        "calls": moved([stack["calls"]], 1)[0],
        "peak_call": moved([stack["peak_call"]], 1)[0],
        "milestones": [
            [int(call + more), *rest]
            for (call, *rest), more in zip(stack["milestones"], extra, strict=False)
        ],
        "bands": [band | {"steps": moved(band["steps"], 3)} for band in stack["bands"]],
    }


def stack_of(shown: Json) -> Json:
    """Bands stand from the bottom up, long-lived first. Many, or a pool's parts, share their
    groups' hues. What pools hold beside their named parts lies on top, in grey."""
    stack = stretched(shown["stack"])
    found = [describe(band, shown) for band in stack["bands"]]
    has_pools = any(band["rest_of_pool"] for band in found)
    kind = "group" if has_pools or len(found) > MOST_BANDS_WITH_OWN_HUES else "name"
    hues: dict[str, str] = {}
    for band in found:
        key, next_hue = band[kind] or band["name"], HUES[len(hues) % len(HUES)]
        band["colour"] = POOL_GREY if band["rest_of_pool"] else hues.setdefault(key, next_hue)
    found.sort(key=lambda one: (one["rest_of_pool"], -mean_lifetime(one["steps"], stack["calls"])))
    uses: Counter[str] = Counter()
    for band in found:
        whiteness = WHITENESS[uses[band["colour"]] % len(WHITENESS)]
        uses[band["colour"]] += 1
        red, green, blue = (part + (1 - part) * whiteness for part in to_rgb(band["colour"]))
        band["colour"] = to_hex((red, green, blue))
    return stack | {"bands": found, "hues": hues}

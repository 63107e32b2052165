"""Where the largest objects lie, and when they move, under a back end that moves data."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from umtune import style, units
from umtune.command import Json

HOST_TO_DEVICE = LinearSegmentedColormap.from_list("placement", ["#f3dfa2", "#3d8fd1"])
# By the bits of model/replay/pcie_marks.h.
MOVES = ((1, "^", -0.18, "comes to the GPU"), (2, "v", 0.18, "leaves it"))


def draw(placement: Json) -> Figure:
    rows = placement["maps"]
    title = f"Where objects lie under {placement['backend']}, without a plan (predicted)"
    figure = style.titled_figure(title, 8, 1.5 + 0.24 * len(rows))
    axes = figure.subplots()
    device, host = (
        np.array([row[key] for row in rows], float) for key in ("device_bytes", "host_bytes")
    )
    shares = np.divide(
        device, device + host, out=np.full_like(host, np.nan), where=device + host > 0
    )
    unit, name = units.time_unit(placement["seconds"])
    length = placement["seconds"] / unit
    extent = (0, length, len(rows) - 0.5, -0.5)
    image = axes.imshow(
        shares, HOST_TO_DEVICE, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none"
    )
    figure.colorbar(image, format=PercentFormatter(1), label="share on the GPU", pad=0.02)
    digits = [np.array([list(band.encode()) for band in row["bands"]]) - ord("0") for row in rows]
    uses = np.array([np.bitwise_or.reduce(bands) for bands in digits])
    for bit, marker, shift, label in MOVES:
        places, periods = np.nonzero(uses & bit)
        times = (periods + 0.5) * length / uses.shape[1]
        axes.scatter(times, places + shift, 9, "#111418", marker=marker, lw=0, label=label)
    axes.hlines(np.arange(len(rows)) + 0.5, 0, length, color="white", lw=1)
    axes.set_yticks(range(len(rows)), [style.label(row["name"]) for row in rows])
    axes.set(xlabel=f"predicted time ({name})", xlim=extent[:2], ylim=extent[2:])
    figure.legend(loc="outside lower center", ncols=2, markerscale=2)
    return figure

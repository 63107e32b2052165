"""One look for every plot. Importing this module sets matplotlib's defaults.

Colours are Okabe and Ito's, and never the only difference between two things: lines differ in
dashes and markers too, and predicted bars are hatched.
"""

import io
import re
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from umtune.command import replacing

INK, MUTED, RULE = "#1b1f24", "#59636e", "#d8dde3"
BLUE, GREEN, RED = "#0072b2", "#009e73", "#d55e00"
PURPLE, SKY = "#cc79a7", "#56b4e9"
HUES = (SKY, "#e69f00", GREEN, PURPLE, "#e8d44d", RED, "#3d8fd1", "#999999")

# Viridis without its ends, which would vanish on a dark page and on a light one.
HEAT = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.15, 0.95, 256)))

# In a page these give way to the page's own, which follow light and dark.
_CSS_NAMES = {INK: "ink", MUTED: "muted", RULE: "rule", BLUE: "blue", "#ffffff": "card"}

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a name may hold dollar signs
        "text.usetex": False,
        "text.color": INK,
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "axes.labelcolor": MUTED,
        "axes.edgecolor": MUTED,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "grid.color": RULE,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "svg.fonttype": "none",
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing from")


def label(name: str, most: int = 28) -> str:
    """A user's name as a plot can show it: printable, and cut in the middle if it is long."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    half = (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def titled_figure(title: str, width: float, height: float, lays_out: bool = True) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained" if lays_out else None)
    figure.suptitle(title, x=0.01, ha="left", size=10, weight="bold")
    return figure


def save(figure: Figure, stem: Path) -> None:
    """Writes STEM.pdf and STEM.png."""
    for form in ("pdf", "png"):
        with replacing(stem.with_name(f"{stem.name}.{form}")) as draft:
            figure.savefig(draft, format=form, dpi=200)


def _follow_page_colours(style: re.Match[str]) -> str:
    text = style[0]
    for colour, name in _CSS_NAMES.items():
        text = text.replace(colour, f"var(--{name})")
    return text


def _fit_for_page(tag: re.Match[str]) -> str:
    text = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
    return re.sub(r'(style|fill|stroke)="[^"]*"', _follow_page_colours, text)


def inline_svg(figure: Figure, name: str) -> str:
    """The figure as an element of a page. `name` keeps its ids apart from other figures'."""
    buffer = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(buffer, format="svg", transparent=True, metadata=no_metadata)
    svg = buffer.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    return re.sub(r"<[^>]*>", _fit_for_page, svg)

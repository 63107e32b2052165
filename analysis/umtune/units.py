"""Figures as people read them, spelt as the command spells them."""


def _three_digits(value: float) -> str:
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def size_unit(size: float) -> tuple[int, str]:
    """The largest unit that is not above `size`: its bytes and its name."""
    names = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(names) - 1)
    return 1024**power, names[power]


def size(value: float) -> str:
    unit, name = size_unit(value)
    return f"{_three_digits(value / unit)} {name}" if unit > 1 else f"{value:.0f} B"


def exact_size(value: int) -> str:
    """For a command line."""
    unit, name = size_unit(value & -value)
    return f"{value // unit}{name.removesuffix('iB') if unit > 1 else ''}"


def time_unit(seconds: float) -> tuple[float, str]:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))
    return next((unit for unit in units if seconds >= unit[0]), units[-1])


def duration(seconds: float) -> str:
    unit, name = time_unit(seconds)
    return f"{_three_digits(seconds / unit)} {name}" if seconds else "0"


def count(value: float) -> str:
    return f"{value:,.0f}"


def short_count(value: float) -> str:
    for unit, name in ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")):
        if value >= unit * 0.9995:
            return f"{value / unit:.3g}{name}"
    return f"{value:.3g}"


def ratio(value: float) -> str:
    return f"{_three_digits(value)}\N{MULTIPLICATION SIGN}"


def share(value: float) -> str:
    """Only nothing is 0%."""
    return "<1%" if 0 < value < 0.01 else f"{value:.0%}"

"""`umtune report`: study.py gathers the data, plots.py draws them, and page.py lays them out."""

import gc
from collections import defaultdict
from pathlib import Path

from umtune import style
from umtune.command import Failure, replacing
from umtune.report import page, plots, study


def save_figures(folder: Path, drawn: list[plots.Plot]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"cannot make {folder}: {error.strerror}; choose another folder") from error
    for plot in drawn:
        style.save(plot.figure, folder / plot.name)


def main(arguments: list[str]) -> int:
    """Each argument is KEY=VALUE, from cli/commands/report.c, which has checked them."""
    given: dict[str, list[str]] = defaultdict(list)
    jobs: list[study.Job] = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        given[key].append(value)
        if key == "job":
            jobs.append(study.Job([value]))
        elif key == "rank":
            jobs[-1].paths.append(value)
        elif key == "times":
            jobs[-1].times.append(value)
    options = study.Options(*(given[key] for key in ("view", "model", "limit", "own")))

    output = Path(given["output"][0])
    with replacing(output) as draft:
        # The collector would walk a long recording's rows again and again, to free nothing.
        gc.disable()
        studies = [study.gather(job, options) for job in jobs]
        gc.freeze()
        gc.enable()
        most_maps = None if given["figures"] else plots.MOST_MAPPED_OBJECTS
        drawn = [
            plots.draw(one, f"{number}-" if len(studies) > 1 else "", most_maps)
            for number, one in enumerate(studies, 1)
        ]
        ratios = plots.ratio_plots(studies) if given["figures"] or len(studies) > 1 else []
        draft.write_text(page.render(studies, drawn, ratios), encoding="utf-8", errors="replace")
    for folder in given["figures"]:
        save_figures(Path(folder), [*ratios, *(plot for some in drawn for plot in some.all())])
    return 0

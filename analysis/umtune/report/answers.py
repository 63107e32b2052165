"""The report's first screen: which objects hurt, how much, and what to do."""

from collections import Counter
from collections.abc import Callable

from umtune import units
from umtune.command import Json
from umtune.report.bands import POOL_GREY
from umtune.report.markup import Content, Html, badge, commands, tag
from umtune.report.study import REST_OF_POOLS, WORTHWHILE_GAIN, Study

MOST_OBJECTS = 4
MOST_HOLDERS = 6


def card(question: str, source: str, lead: Content, *content: Content) -> Html:
    return tag("div.card", tag("h2", question, " ", badge(source)), tag("p.lead", lead), content)


def bars(rows: list[tuple[str, float, str]], colours: dict[str, str] | None = None) -> Html:
    """Each row is a name, its amount, and that amount in words."""
    most = max(amount for _, amount, _ in rows) or 1

    def bar(name: str, amount: float) -> Html:
        colour = (colours or {}).get(name, "var(--blue)")
        return tag("i", style=f"width:{max(100 * amount / most, 0.5):.1f}%;background:{colour}")

    return tag(
        "div.bars",
        (
            [
                tag("span.name", tag("bdi", name), title=name),
                tag("span", bar(name, amount)),
                tag("span.number", words),
            ]
            for name, amount, words in rows
        ),
    )


def what_fills(study: Study) -> Html:
    """In the timeline's colours, so that it is also its key."""
    rows = study.at_peak("group" if len(study.groups) > 1 else "name").most_common(MOST_HOLDERS)
    first, most = rows[0]
    return card(
        "What fills the memory?",
        "measured",
        [tag("b", first), f": {units.share(most / study.shown['peak_bytes'])} of the peak."],
        bars(
            [(name, size, units.size(size)) for name, size in rows],
            study.stack["hues"] | {REST_OF_POOLS: POOL_GREY},
        ),
    )


def which_objects(study: Study) -> Html:
    key, noun, source = "accesses", "accesses", "measured"
    spell: Callable[[float], str] = units.short_count
    if study.shown["faults_recorded"] and not study.shown["faults"]:
        key, noun, spell = "h2d_bytes", "migrations", units.size
    elif study.shown["faults_recorded"]:
        key, noun = "faults", "GPU faults"
    elif study.is_pooled:
        return what_fills(study)
    elif study.tuning:
        key, noun, spell, source = "predicted_seconds", "stalls", units.duration, "predicted"
    rows = [row for row in study.objects if row.get(key)]
    if not study.objects or (key == "accesses" and not study.probed):
        return card("Which objects hurt?", source, "This recording cannot tell.")
    if not rows:
        return card("Which objects hurt?", source, f"None has any {noun}.")
    share = rows[0][key] / sum(row[key] for row in rows)
    return card(
        "Which objects hurt?",
        source,
        [tag("b", rows[0]["name"]), f" has {units.share(share)} of the {noun}."],
        bars([(row["name"], row[key], spell(row[key])) for row in rows[:MOST_OBJECTS]]),
    )


def how_much(study: Study, tuning: Json) -> Html:
    baseline, given = tuning["baseline"], tuning.get("given")
    fitting = study.backend["fitting_seconds"]
    slowdown = units.ratio(baseline["elapsed_seconds"] / fitting if fitting else 1)
    times = [
        ("all fits", fitting),
        ("no plan", baseline["elapsed_seconds"]),
        *([(given["label"], given["elapsed_seconds"])] if given else []),
        ("best plan", tuning["best"]["elapsed_seconds"]),
    ]
    note = f"For the {baseline['backend']} back end on {baseline['machine']}"
    if tuning["best"]["backend"] != baseline["backend"] and study.gain >= WORTHWHILE_GAIN:
        note += f"; the plan is for {tuning['best']['backend']}"
    return card(
        "How much?",
        "predicted",
        [f"In {units.size(baseline['budget_bytes'])} it takes ", tag("b", slowdown), " as long."],
        bars([(name, seconds, units.duration(seconds)) for name, seconds in times]),
        tag("p.note", f"{note}."),
    )


def what_to_do(study: Study, tuning: Json) -> Html:
    backend, gain = study.backend, tag("b", units.ratio(study.gain))
    if study.gain < WORTHWHILE_GAIN:
        words = ["--budget", units.exact_size(tuning["best"]["budget_bytes"])]
        words += [] if backend["is_default_for_run"] else ["--backend", backend["name"]]
        run = None if backend["needs_managed_memory"] else commands([study.run_command(*words)])
        findings = tag("a", "See the findings.", href="#plan") if tuning["findings"] else None
        return card(
            "What to do?",
            "predicted",
            "Run it without a plan." if run else "It needs no hints.",
            run,
            tag("p.note", "No plan gains as much as 5% in this budget. ", findings),
        )
    if backend["needs_managed_memory"]:
        return card(
            "What to do?",
            "predicted",
            ["Add hints to the code, to run up to ", gain, " as fast."],
            commands([f"{study.tune_command('--emit-code')} > hints.h"]),
            tag("p.note", tag("a", "The hints", href="#plan"), " are for real Unified Memory."),
        )
    policies = Counter(rule["policy"] for rule in tuning["rules"])
    rules = ", ".join(f"{count:,} {policy}" for policy, count in policies.items())
    return card(
        "What to do?",
        "predicted",
        ["Apply the plan, to run ", gain, " as fast."],
        commands(study.commands),
        tag(
            "p.note",
            tag("a", "See the plan", href="#plan"),
            f", with its rules: {rules}." if rules else ".",
        ),
    )


def without_prediction(study: Study) -> list[Html]:
    shown = study.shown
    seconds = shown["kernel_seconds"] + shown["copy_seconds"]
    lead = f"The GPU worked for {units.duration(seconds)}." if seconds else "No work was timed."
    detail = None
    if shown["faults_recorded"]:
        faults = f", with {units.count(shown['faults'])} faults" if shown["faults"] else ""
        detail = tag(
            "p",
            f"{units.size(shown['h2d_bytes'])} migrated to the GPU{faults}, and "
            f"{units.size(shown['d2h_bytes'])} to the host. Evictions: {shown['evictions']:,}.",
        )
    cure = "Record again with probes, which a prediction needs."
    if shown["profiler"]:
        cure = "Record it with umtune, whose probes a prediction needs."
    elif study.probed:
        cure = "Record a run that allocates GPU memory and launches kernels."
    command = commands([f"umtune record -o app.umt -- {shown['command'] or 'PROGRAM'}"])
    return [
        card("How much?", "measured", lead, detail),
        tag("div.card", tag("h2", "What to do?"), tag("p.lead", cure), command),
    ]


def cards(study: Study) -> Html:
    tuning = study.tuning
    rest = (
        [how_much(study, tuning), what_to_do(study, tuning)]
        if tuning
        else without_prediction(study)
    )
    return tag("div.cards", which_objects(study), rest)

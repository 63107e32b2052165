"""The report's first screen: which objects hurt, how much, and what to do."""

from collections import Counter

from umtune import units
from umtune.command import Json
from umtune.report.markup import Content, Html, badge, commands, tag
from umtune.report.study import Study

MOST_OBJECTS = 4
WORTHWHILE_GAIN = 1.05


def card(question: str, source: str, lead: Content, *content: Content) -> Html:
    return tag("div.card", tag("h2", question, " ", badge(source)), tag("p.lead", lead), content)


def bars(rows: list[tuple[str, float, str]]) -> Html:
    """Each row is a name, its amount, and that amount in words."""
    most = max(amount for _, amount, _ in rows) or 1
    return tag(
        "div.bars",
        (
            [
                tag("span.name", name, title=name),
                tag("span", tag("i", style=f"width:{max(100 * amount / most, 0.5):.1f}%")),
                tag("span.number", words),
            ]
            for name, amount, words in rows
        ),
    )


def which_objects(study: Study) -> Html:
    key, noun, spell, source = "accesses", "accesses", units.short_count, "measured"
    if study.shown["faults_recorded"]:
        key, noun = "faults", "GPU faults"
    elif study.tuning:
        key, noun, source = "predicted_seconds", "stalls", "predicted"
    rows = [row for row in study.objects if row.get(key)]
    if not rows:
        return card("Which objects hurt?", source, f"None has any {noun}.")
    words = units.duration if key == "predicted_seconds" else spell
    share = rows[0][key] / sum(row[key] for row in rows)
    return card(
        "Which objects hurt?",
        source,
        [tag("b", rows[0]["name"]), f" has {share:.0%} of the {noun}."],
        bars([(row["name"], row[key], words(row[key])) for row in rows[:MOST_OBJECTS]]),
    )


def how_much(study: Study, tuning: Json) -> Html:
    baseline, best = tuning["baseline"], tuning["best"]
    fitting = study.fitting_seconds
    slowdown = units.ratio(baseline["seconds"] / fitting if fitting else 1)
    times = (
        ("all fits", fitting),
        ("no plan", baseline["seconds"]),
        ("best plan", best["seconds"]),
    )
    return card(
        "How much?",
        "predicted",
        [f"In {units.size(baseline['budget_bytes'])} it takes ", tag("b", slowdown), " as long."],
        bars([(name, seconds, units.duration(seconds)) for name, seconds in times]),
        tag("p.note", f"For the {baseline['backend']} back end on {baseline['machine']}."),
    )


def what_to_do(study: Study, tuning: Json) -> Html:
    best = tuning["best"]["seconds"]
    gain = tuning["baseline"]["seconds"] / best if best else 1
    if gain < WORTHWHILE_GAIN or not tuning["rules"]:
        findings = tuning["findings"]
        cure = tag("p", tag("a", "See the findings.", href="#plan")) if findings else None
        return card("What to do?", "predicted", "No plan gains as much as 5% in this budget.", cure)
    policies = Counter(rule["policy"] for rule in tuning["rules"])
    rules = ", ".join(f"{count:,} {policy}" for policy, count in policies.items())
    return card(
        "What to do?",
        "predicted",
        ["Apply the plan, to run ", tag("b", units.ratio(gain)), " as fast."],
        commands(study.commands),
        tag("p.note", tag("a", "Its rules", href="#plan"), f": {rules}."),
    )


def without_prediction(study: Study) -> list[Html]:
    shown = study.shown
    lead = f"The GPU worked for {units.duration(shown['kernel_seconds'] + shown['copy_seconds'])}."
    detail = None
    if shown["faults_recorded"]:
        detail = tag(
            "p",
            f"{units.count(shown['faults'])} faults brought {units.size(shown['h2d_bytes'])} to "
            f"the GPU, and {units.count(shown['evictions'])} chunks were evicted.",
        )
    cure = "Record again with probes, which a prediction needs."
    if study.probed:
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

import re
import shlex
import shutil
import sys

import pytest
from harness import BIN, BUILD, MIB, by_name, umtune_json
from harness import umtune as run_umtune
from recording.script import GPU_FAULT, MANAGED, PART, Script, every_event, imported
from recording.test_nsight import GPU_FAULTS, MEMORY, export
from umtune import command, units
from umtune.report import answers, markup, memory, plots, ratios, study
from umtune.report.page import panels, usage

HOSTILE = ["<script>alert(1)</script>", "$\\x{$", "=1+2", '"><img src=x onerror=alert(1)>', "图"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def umtune(*arguments, **options):
    return run_umtune(*arguments, env={"UMTUNE_PYTHON": sys.executable}, **options)


def sweeps(folder):
    """`big` is swept in each round, and thrashes in half the memory. The rest are small."""
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in HOSTILE]
    rows = ["alloc,big,0,256M,csr", "cpu-write,big,0,256M"]
    rows += [f"alloc,{name},0,{size}M,{quoted[0]}" for size, name in enumerate(quoted, 1)]
    for _ in range(6):
        rows += [f"launch,{quoted[1]}", "read,big,0,256M"]
        rows += [f"write,{quoted[1]},0,4096"]
    return imported(folder, "\n".join(rows))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    files = ["-o", folder / "r.html", "--figures", folder / "figures"]
    umtune("report", sweeps(folder), "--backend=managed", *files)
    return folder


@pytest.fixture
def gather(monkeypatch):
    monkeypatch.setattr(command, "_executable", str(BIN / "umtune"))

    def call(path, *limit, model=("--backend=managed",)):
        return study.gather(study.Job([str(path)]), study.Options([], list(model), list(limit)))

    return call


@pytest.fixture(scope="module")
def tab():
    api = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("no chromium")
    with api.sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
        yield page, trouble


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails on any console message, dialog or request for another file."""
    page, trouble = tab
    trouble.clear()

    def call(path, scheme="light", width=1280):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        if page.url != path.as_uri():
            page.goto(path.as_uri())
        return page

    yield call
    assert not trouble


def test_the_study_finds_what_hurts_and_a_plan_that_helps(gather, made):
    found = gather(made / "log.umt")
    assert found.objects[0]["name"] == "big" and found.groups[0]["name"] == "csr"
    assert found.objects[0]["predicted_evictions"] > 0
    budget = found.tuning["baseline"]["budget_bytes"]
    assert budget == pytest.approx(
        found.tuning["baseline"]["fitting_budget_bytes"] / 2, abs=2 * MIB
    )
    assert found.backend["fitting_seconds"] > 0 and found.gain > 1.05
    own = next(point for point in found.backend["curve"] if point["budget_bytes"] == budget)
    assert own["seconds"] == found.tuning["best"]["elapsed_seconds"]


def test_each_back_end_gets_the_least_memory_for_a_speed(gather, tmp_path):
    """Only `hot` is ever used."""
    rounds = "launch,k\nread,hot,0,32M\n" * 20
    path = imported(tmp_path, f"alloc,cold,0,224M\nalloc,hot,0,32M\n{rounds}")
    backends = by_name(gather(path, model=[]).tuning["backends"])
    choices = re.search(r"--backend (\S+)", umtune("report", "--help").stdout.split("ptions")[1])
    assert set(backends) == set(choices[1].split("|"))
    pinned = backends["pinned"]
    assert 28 * MIB <= pinned["within_2_times_bytes"] <= pinned["within_10_percent_bytes"]
    assert 32 * MIB <= pinned["within_10_percent_bytes"] <= 34 * MIB


def test_placement_follows_the_moves(tmp_path):
    """Each object is reused in turn, and only one fits."""
    turns = [f"launch,{name}\n" + f"read,{name},0,256M\n" * 8 for name in "ab" for _ in range(40)]
    path = imported(tmp_path, "alloc,a,0,256M\nalloc,b,0,256M\n" + "".join(turns))
    a, b = umtune_json("report", "--budget=256M", path)["placement"]["maps"]
    assert a["device_bytes"][0] == b["device_bytes"][-1] == a["host_bytes"][-1] == 256 * MIB
    assert max(map(sum, zip(a["device_bytes"], b["device_bytes"], strict=True))) <= 256 * MIB
    assert "2" in "".join(a["bands"]) and "1" in "".join(b["bands"])


def test_a_very_long_recording_is_sampled_and_says_so(tmp_path):
    path = imported(tmp_path, "alloc,a,0,4M\n" + "launch,k\nread,a,0,4096\n" * 96_000)
    part, whole = (umtune_json("report", path, *more)["best"] for more in ([], ["--all-launches"]))
    assert part["seconds"] == pytest.approx(whole["seconds"] / 4, rel=0.01)
    assert any("4000 launches in every 4" in note for note in part["notes"])
    assert not any("launches" in note for note in whole["notes"])


def test_a_given_plan_stands_beside_the_best(made, tmp_path):
    (tmp_path / "<b>.plan").write_text("umtune-plan 1\nhost big\n")
    words = [made / "log.umt", "--backend=pinned", "--budget=200M", "--plan", tmp_path / "<b>.plan"]
    tuning = umtune_json("report", *words)
    assert tuning["given"]["seconds"] == umtune_json("predict", *words)["seconds"]
    assert tuning["given"]["seconds"] > tuning["best"]["seconds"]
    umtune("report", *words, "-o", tmp_path / "r.html")
    assert "&lt;b&gt;.plan beside the best plan" in (tmp_path / "r.html").read_text()
    assert umtune_json("report", made / "log.umt", "--config=base")["given"]["label"] == "base"


def test_the_papers_figures_give_each_groups_share(gather, made, tmp_path):
    found = gather(made / "log.umt")
    accesses, faults = ratios.of_accesses(found), ratios.of_faults(found)
    assert accesses.of["csr"] == pytest.approx(256 * MIB / (256 * MIB + 4096))
    groups = by_name(found.tuning["baseline"]["groups"])
    assert faults.of["csr"] == groups["csr"]["faults"] / sum(g["faults"] for g in groups.values())
    other = gather(imported(tmp_path, "alloc,a,0,8M,hash\nlaunch,k\nread,a,0,8M"))
    for plot in plots.ratio_plots([found, other]):
        heights = [bar.get_height() for bar in plot.figure.axes[0].patches]
        assert [sum(heights[::2]), sum(heights[1::2])] == pytest.approx([1, 1])
        assert (made / "figures" / f"{plot.name}.pdf").exists()


def test_no_default_leads_a_plain_program_to_managed_memory(gather, made):
    found = gather(made / "log.umt", model=[])
    assert found.tuning["best"]["backend"] != "managed" and "managed" not in found.commands[0]


def test_it_asks_for_no_plan_where_a_plain_run_is_as_fast(gather, tmp_path):
    path = imported(tmp_path, "alloc,a,0,64M\nlaunch,k\nread,a,0,64M")
    cards = answers.cards(gather(path, model=[]))
    assert "umtune run --budget 32M -- PROGRAM" in cards and "app.plan" not in cards
    assert "--backend pinned -- " in answers.cards(gather(path, model=["--backend=pinned"]))


def test_its_command_writes_the_plan_that_it_shows(gather, made, tmp_path):
    found = gather(made / "log.umt", "--budget", "100M", model=["--backend", "pinned"])
    umtune(*shlex.split(found.commands[0])[1:], cwd=tmp_path)
    assert (tmp_path / "app.plan").read_text() == found.tuning["plan"]
    assert found.harm.key == "predicted_remote_bytes"


def test_a_sweep_past_the_budget_is_evicted_behind_its_fetches(gather, tmp_path):
    path = imported(tmp_path, "alloc,a,0,96M\ncpu-write,a,0,96M\nlaunch,k\nread,a,0,96M")
    bands = gather(path, "--budget", "48M").link_maps["a"]["bands"]
    fetches = [band.index("1") for band in bands]
    assert len(bands) == 48 and fetches == sorted(set(fetches))
    assert all(band.index("2") > band.index("1") for band in bands[:24])
    assert not any("2" in band for band in bands[24:])

    bands = gather(path, "--budget", "24M", model=["--backend=pinned"]).link_maps["a"]["bands"]
    assert [set(band) for band in bands] == [{"0"}] * 12 + [{"0", "4"}] * 36


def test_times_come_from_a_run_without_probes(tmp_path):
    def recording(name, probes, duration):
        script = Script(probes=probes)
        script.alloc("a", 0, 8 * MIB)
        script.launch("k", {0: (100, 0, 0)} if probes else None, ns=duration)
        return script.save(tmp_path / name)

    probed, plain = recording("probed.umt", 1, 900 * 10**6), recording("plain.umt", 0, 200 * 10**6)
    umtune("report", probed, "--times", plain, "--backend=pinned", "-o", tmp_path / "r.html")
    how_much = (tmp_path / "r.html").read_text().partition("How much?")[2].partition("What to")[0]
    assert "200 ms" in how_much and "900 ms" not in how_much


def test_every_plot_says_where_its_figures_come_from(gather, made):
    drawn = plots.draw(gather(made / "log.umt"), "").all()
    assert {plot.name for plot in drawn} >= {"by-object", "heat-map-01", "migrations-01", "traffic"}
    for plot in drawn:
        titles = [axes.get_title("left") for axes in plot.figure.axes]
        titles = [title for title in [plot.figure.get_suptitle(), *titles] if title]
        assert titles and all(re.search(r"\((measured|predicted)\)$", title) for title in titles)
        for form, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
            assert (made / "figures" / f"{plot.name}.{form}").read_bytes().startswith(magic)


def test_real_faults_outrank_predictions_and_need_no_probes(gather, tmp_path):
    script = Script(probes=0, faults=True)
    script.alloc("calm", 0, 2 * MIB, kind=MANAGED)
    script.alloc("stormy", 2 * MIB, MIB, kind=MANAGED)
    script.launch("k")
    script.paging(GPU_FAULT, 0, 1, 0)
    script.paging(GPU_FAULT, 2 * MIB, 3, 0)
    cards = answers.cards(gather(script.save(tmp_path / "a.umt")))
    assert "<b>stormy</b> has 75% of the GPU faults" in cards
    assert "Record again with probes" in cards and "predicted" not in cards


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_first_screen_answers_three_questions(visit, made, scheme):
    page = visit(made / "r.html", scheme)
    cards = page.locator(".card").all()
    assert [card.locator("h2").inner_text().split("?")[0] for card in cards] == [
        "Which objects hurt",
        "How much",
        "What to do",
    ]
    assert all(box["y"] + box["height"] < 720 for box in (card.bounding_box() for card in cards))
    assert cards[0].locator("b").inner_text() == "big"
    assert "--emit-code" in cards[2].inner_text()
    assert "within 10%" in page.locator(".least").inner_text()
    assert page.locator(".least").bounding_box()["y"] < 640
    title = page.locator("svg text", has_text="Live memory over time")
    ink = page.locator("h1").evaluate("node => getComputedStyle(node).color")
    assert title.evaluate("node => getComputedStyle(node).fill") == ink


def test_names_stay_text_in_tables_and_plots(visit, made):
    page = visit(made / "r.html")
    assert set(HOSTILE) <= set(page.locator("#objects td:first-child").all_inner_texts())
    assert set(HOSTILE[:3]) <= set(page.locator("#objects svg text").all_text_contents())
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


@pytest.mark.skipif(not (BUILD / "share/umtune/chart.min.js").exists(), reason="no Chart.js")
def test_the_timeline_zooms_and_tells_what_is_under_the_pointer(visit, tmp_path):
    script = Script()
    script.event("object", 0, HOSTILE[0], "", "a.cu:3", HOSTILE[3])
    script.objects[HOSTILE[0]] = 0
    script.alloc(HOSTILE[0], 0, 60 * MIB)
    for number in range(3000):
        script.launch("k", {0: (1, 0, 0)})
        if number == 1500:
            script.event("free", script.alloc("brief", 64 * MIB, 40 * MIB, site="b.cu:9"))
    umtune("report", script.save(tmp_path / "a.umt"), "-o", tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert page.locator(".holders small").all_inner_texts() == ["a.cu:3", "b.cu:9"]
    box, tip = page.locator(".area").bounding_box(), page.locator(".tip")

    def point(across, up):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"])

    def drag(start, end):
        point(*start)
        page.mouse.down()
        point(*end)
        page.mouse.up()

    def of_chart(expression):
        return page.locator("canvas").evaluate(f"node => ({expression})(Chart.getChart(node))")

    def view():
        return of_chart("({scales: {x, y}}) => [x.min, x.max, y.min, y.max]")

    point(0.2, 0.3)
    whole, lines = view(), tip.inner_text().splitlines()
    assert [lines[0], lines[1], lines[-1]] == [HOSTILE[0], "60.0 MiB", HOSTILE[3]]
    assert lines[2] == "Launches 1 to 3,000, 3.00 ms of GPU work; never freed"
    assert page.locator("img").count() == 0
    point(0.2, 0.8)
    assert tip.is_hidden()

    # The peak lasts for one call of 3,000, and still has its column.
    painted = """({ctx, chartArea: {left, top, width, height}}) =>
        ctx.getImageData(left + 1, top + height / 4, width - 2, 1).data
           .filter((value, i) => i % 4 == 3 && value == 255).length"""
    assert of_chart(painted) == 1
    _, calls, _, top = whole
    drag((0.45, 0.3), (0.55, 0.3))
    assert view() == pytest.approx([0.45 * calls, 0.55 * calls, 0, top], rel=0.01)
    drag((0.5, 0.5), (1.2, 0.75))
    assert view() == pytest.approx([0.5 * calls, 0.55 * calls, top / 2, 0.75 * top], rel=0.01)
    page.locator(".area").dblclick()
    assert view() == whole


def test_without_chart_js_the_page_has_the_picture_and_says_how_to_zoom(gather, made, monkeypatch):
    monkeypatch.setattr(memory, "chart_js", lambda: made / "absent.js")
    found = gather(made / "log.umt")
    text = markup.join(panels(found, plots.draw(found, "", 0)))
    assert "Live memory by object" in text and f"save Chart.js 3 as {made}/absent.js" in text


def test_a_profile_without_faults_or_objects_still_gets_its_page(gather, tmp_path):
    def cards(**tables):
        umtune("import", export(tmp_path, **tables), "-o", tmp_path / "a.umt")
        return answers.cards(gather(tmp_path / "a.umt"))

    assert "<b>managed@1</b> has 64% of the GPU faults" in cards()
    assert "<b>main@1</b> has 67% of the migrations" in cards(**{GPU_FAULTS: None})
    assert "cannot tell" in cards(**{MEMORY: None})
    umtune("report", tmp_path / "a.umt", "-o", tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert "--cuda-memory-usage=true" in text
    assert re.findall('<section id="(.*?)"', text) == ["answers", "memory"]


def test_a_pools_free_part_is_named_so_and_lies_on_top(gather, tmp_path):
    script = Script()
    script.alloc("segment", 0, 16 * MIB)
    script.event("free", script.alloc("tensor", 0, 6 * MIB, kind=PART))
    found = gather(script.save(tmp_path / "a.umt"))
    assert [band["name"] for band in found.stack["bands"]] == ["tensor", "segment (rest of pool)"]
    assert re.search(r"6.00 MiB.*rest of pools<.*?10.0 MiB", memory.holders(found))


def test_a_frameworks_page_tells_of_tensors_and_shows_no_empty_counts(gather, tmp_path):
    script = Script()
    pool = script.alloc("segment", 0, 64 * MIB)
    script.alloc("up", 0, 48 * MIB, kind=PART, group="activations", site="/long/path/job.py:7")
    script.launch("gemm", pointed=[pool], untraced="no PTX")
    found = gather(script.save(tmp_path / "a.umt"), model=[])
    assert "<b>activations</b>: 75% of the peak" in answers.cards(found)
    assert ">job.py:7<" in memory.holders(found)
    drawn = plots.draw(found, "", 0)
    assert [plot.description for plot in drawn.usage] == [
        "Size at the peak by object",
        "Size at the peak by group",
    ]
    assert [plot.name for plot in drawn.memory] == ["live-memory"]
    text = markup.join(usage(found, drawn))
    assert "~48.0 MiB" in text and "Accesses" not in text


def test_a_kernels_name_keeps_what_tells_it_apart():
    signature = "void ns::each<pdv(ns::Grid<int>&)::{lambda(int)#2}>(void (*)(int), int)"
    assert plots.kernel_name({"name": "ns::each<...>", "signature": signature}) == "each<pdv#2>"


def test_tables_sort_by_value(visit, made):
    table = visit(made / "r.html").locator("#objects table").first
    for expected in (["big", *reversed(HOSTILE)], [*HOSTILE, "big"]):
        table.get_by_role("button", name="Size").click()
        assert table.locator("td:first-child").all_inner_texts() == expected


def test_a_phone_needs_no_sideways_scrolling(visit, made):
    page = visit(made / "r.html", width=390)
    # An open page's chart follows the window a frame later.
    expect = pytest.importorskip("playwright.sync_api").expect
    expect(page.locator("html")).to_have_js_property("scrollWidth", 390)


def test_two_recordings_stand_side_by_side(visit, tmp_path):
    before = every_event().save(tmp_path / "before.umt")
    after = imported(tmp_path, "alloc,big,0,8M", "after")
    umtune("report", before, after, "-o", tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    left, right = (side.bounding_box() for side in page.locator("#answers .sides > div").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    assert {"edges", "big"} <= set(page.locator("#comparison td").all_inner_texts())


def test_ranks_are_one_job_and_an_empty_cut_one_does_no_harm(tmp_path):
    paths = [Script(rank=rank).save(tmp_path / f"{rank}.umt", complete=False) for rank in (0, 1)]
    umtune("report", *paths, "-o", tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert "0.umt and 1 more" in text and "1.umt is incomplete" in text
    assert "Object by object" not in text


def test_a_failure_names_its_cause_and_spares_the_old_page(made, tmp_path):
    recording, page = made / "log.umt", tmp_path / "r.html"
    page.write_text("old")
    assert "no phases" in umtune("report", recording, "--phase", "x", "-o", page, status=1).stderr
    assert "cannot read" in umtune("report", tmp_path / "none", "-o", page, status=1).stderr
    assert "would be lost" in umtune("report", recording, "-o", recording, status=2).stderr
    assert "cannot write" in umtune("report", recording, "-o", page / "x", status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_markup_escapes_all_but_its_own():
    made = markup.tag("p.a.b", "<", [markup.tag("i", "&\x00")], None, data_v='"')
    assert made == '<p data-v="&quot;" class="a b">&lt;<i>&amp;\ufffd</i></p>'


def test_units():
    assert [units.size(value) for value in (0, 1023, 1536, 5 << 40)] == [
        "0 B",
        "1023 B",
        "1.50 KiB",
        "5.00 TiB",
    ]
    assert [units.duration(value) for value in (0, 0.0123, 90)] == ["0", "12.3 ms", "90.0 s"]
    assert [units.short_count(value) for value in (12, 999_999, 2.5e9)] == ["12", "1 M", "2.5 G"]
    assert [units.share(value) for value in (0, 0.004, 0.56)] == ["0%", "<1%", "56%"]

"""umtune-multihit against brute force and the reference answers."""

import itertools
import json
import math
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BIN, DATA, TEST_BIN, needs_data, run
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

PROGRAM = BIN / "umtune-multihit"
SAMPLES = Path(__file__).parent / "samples"
ONE_THREAD = {"OMP_NUM_THREADS": 1}
DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]
NORMALS = "normal-training.geneSampleList.gz"
REFERENCES = [
    *((f"ACC-17genes.{hits}hit", "ACC-17genes.combined.txt", None, hits) for hits in (2, 3, 4)),
    ("ACC-mc3.2hit", "ACC-mc3-tumor.geneSampleList.gz", NORMALS, 2),
    ("LGG-mc3.2hit", "LGG-mc3-tumor.geneSampleList.gz", NORMALS, 2),
    ("tcga_laml.2hit", "tcga_laml.maf.gz", None, 2),
]
PLANTED = ["--generate", "genes=60,tumors=90,normals=70,rate=0.1,planted=4", "--hits", 3]


def mpirun(ranks):
    if not shutil.which("mpirun") or b"MPI_Allreduce" not in PROGRAM.read_bytes():
        pytest.skip("built without MPI")
    return [
        *("env", "ASAN_OPTIONS=detect_leaks=0"),  # Open MPI keeps what it allocates
        *("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks),
        *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
    ]


def multihit(*arguments, device="cpu", ranks=None, **options):
    launcher = mpirun(ranks) if ranks else []
    return run(*launcher, PROGRAM, "--device", device, *arguments, env=ONE_THREAD, **options)


def result(*arguments, **options):
    return json.loads(multihit("--json", *arguments, **options).stdout)


def steps(*arguments, **options):
    found = result(*arguments, **options)["combinations"]
    return [(tuple(step["genes"]), step["tp"], step["fp"], step["ties"]) for step in found]


def write_list(path, samples):
    path.write_text("".join(f"{gene} s{n}\n" for n, genes in enumerate(samples) for gene in genes))
    return path


def brute_force(tumors, normals, hits):
    while candidates := {
        c for genes in tumors for c in itertools.combinations(sorted(genes), hits)
    }:
        tp = {c: sum(genes.issuperset(c) for genes in tumors) for c in candidates}
        fp = {c: sum(genes.issuperset(c) for genes in normals) for c in candidates}
        top = max(tp[c] - 10 * fp[c] for c in candidates)
        ties = [c for c in candidates if tp[c] - 10 * fp[c] == top]
        best = min(ties)
        yield best, tp[best], fp[best], len(ties)
        tumors = [genes for genes in tumors if not genes.issuperset(best)]


def sample_lists(least):
    sample = st.frozensets(
        st.sampled_from(["A", "B", "C1", "C10", "C2", "Z", "a", "é"]), min_size=1
    )
    runs = st.lists(
        st.tuples(sample, st.sampled_from([1, 1, 2, 11, 70])), min_size=least, max_size=9
    )
    return runs.map(lambda runs: [genes for genes, copies in runs for _ in range(copies)])


@pytest.mark.parametrize("scheme", ["pruned", "3x1", "2x2"])
@given(
    tumors=sample_lists(1),
    normals=sample_lists(0),
    hits=st.integers(2, 5),
    parts=st.integers(1, 9),
    rows=st.integers(0, 4),
    flag=st.sampled_from(["--no-splice", "--schedule=equi-distance", "--schedule=equi-area"]),
)
def test_every_scheme_equals_brute_force(
    tmp_path_factory, scheme, tumors, normals, hits, parts, rows, flag
):
    folder = tmp_path_factory.mktemp("cohort")
    files = ["--tumor", write_list(folder / "tumors", tumors)]
    if normals:
        files += ["--normal", write_list(folder / "normals", normals)]
    method = ["--scheme", scheme, "--parts", parts, "--prefetch-rows", rows, flag]
    assert steps(*files, "--hits", hits, *method) == list(brute_force(tumors, normals, hits))


@pytest.mark.parametrize("device", DEVICES)
def test_all_methods_agree_on_wide_and_long_cohorts(device):
    assert (
        run(TEST_BIN / "multihit_agreement", device, env=ONE_THREAD).stdout == "366 steps agree\n"
    )


def test_ties_past_32_bits_are_counted(tmp_path):
    genes = [f"g{n:04}" for n in range(3000)]
    found = steps("--tumor", write_list(tmp_path / "one", [genes]), "--hits", 5)
    assert found == [(tuple(genes[:5]), 1, 0, math.comb(3000, 5))]


@needs_data
@pytest.mark.parametrize(
    ("device", "ranks"),
    [
        *(("cpu", ranks) for ranks in (None, 1, 2, 3)),
        pytest.param("gpu", None, marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize(("name", "tumor", "normal", "hits"), REFERENCES)
def test_reference_answers(tmp_path, device, ranks, name, tumor, normal, hits):
    files = ["--tumor", DATA / "mutations" / tumor]
    if normal:
        files += ["--normal", DATA / "mutations" / normal]
    multihit(*files, "--hits", hits, "-o", tmp_path / "out", device=device, ranks=ranks)
    assert (tmp_path / "out").read_text() == (DATA / "expected" / f"{name}.tsv").read_text()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scheme", ["pruned", "3x1"])
def test_ranks_share_the_work_and_resume_together(tmp_path, device, scheme):
    checkpoint = ["--checkpoint", tmp_path / "steps"]
    multihit(*PLANTED, *checkpoint, "--max-steps", 1)
    shared = result(*PLANTED, *checkpoint, "--scheme", scheme, device=device, ranks=3)
    assert shared["combinations"] == result(*PLANTED)["combinations"]
    assert (shared["ranks"], shared["resumed_steps"]) == (3, 1)
    assert min(shared["seconds_by_part"]) > 0


def test_ranks_with_different_data_stop():
    rank = [PROGRAM, "--device", "cpu", "--hits", 2, "--generate"]
    done = run(*mpirun(1), *rank, "genes=20", ":", "-n", 1, *rank, "genes=21", status=1)
    assert "different data" in done.stderr


def test_a_killed_run_resumes(tmp_path):
    path = tmp_path / "steps"
    call = ["--generate", "genes=250,tumors=300,planted=0", "--hits", "3", "--checkpoint", path]
    with subprocess.Popen([PROGRAM, "--device", "cpu", "--scheme", "3x1", *call]) as slow:
        while slow.poll() is None and not (path.exists() and "ties" in path.read_text()):
            time.sleep(0.01)
        slow.kill()
    assert slow.returncode == -signal.SIGKILL
    resumed = result(*call, "--max-steps", 20)
    assert resumed["resumed_steps"] > 0
    assert resumed["combinations"] == result(*call[:4], "--max-steps", 20)["combinations"]


def test_a_version_1_checkpoint_still_loads(tmp_path):
    path = shutil.copy(SAMPLES / "version1.checkpoint", tmp_path)
    call = ["--tumor", SAMPLES / "tumors.maf", "--normal", SAMPLES / "normals.txt", "--hits", 2]
    resumed = result(*call, "--checkpoint", path)
    assert resumed["resumed_steps"] == 1
    assert resumed["combinations"] == result(*call)["combinations"]


def test_fewer_steps_leave_a_checkpoint_whole(tmp_path):
    path = tmp_path / "steps"
    multihit(*PLANTED, "--checkpoint", path)
    whole = path.read_text()
    assert len(steps(*PLANTED, "--checkpoint", path, "--max-steps", 1)) == 1
    assert path.read_text() == whole


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "my notes\n", "not a checkpoint"),
        (lambda text: text.replace("checkpoint 1", "checkpoint 2"), "upgrade"),
        (lambda text: text.replace("hits 3", "hits 2"), "other data"),
        (lambda text: text + "1 2 99999 ties 1\n", "damaged"),
        (lambda text: text + text.splitlines(keepends=True)[2], "damaged"),
        (lambda text: text[:-1], "damaged"),
    ],
)
def test_a_wrong_checkpoint_is_refused_and_kept(tmp_path, spoil, cause):
    path = tmp_path / "steps"
    multihit(*PLANTED, "--checkpoint", path)
    spoilt = spoil(path.read_text())
    path.write_text(spoilt)
    assert cause in multihit(*PLANTED, "--checkpoint", path, status=1).stderr
    assert path.read_text() == spoilt


def test_the_classifier_is_tested_on_samples_that_it_has_not_seen(tmp_path):
    private = [{f"a{n}", f"b{n}"} for n in range(40)]
    tumors = write_list(tmp_path / "tumors", private)
    normals = write_list(tmp_path / "normals", [{"c"}] * 20)
    found = result("--tumor", tumors, "--normal", normals, "--hits", 2, "--classify")
    assert (found["tumors"], found["covered"], found["normals"]) == (30, 30, 15)
    assert (found["sensitivity"]["right"], found["sensitivity"]["samples"]) == (0, 10)
    assert (found["specificity"]["right"], found["specificity"]["samples"]) == (5, 5)


def test_the_split_follows_the_seed_and_the_intervals_are_wilsons():
    call = ["--generate", "genes=30,rate=0.3,planted=25,hits=2", "--hits", 3, "--classify"]
    found = result(*call)
    for rate in found["sensitivity"], found["specificity"]:
        assert 0 < rate["right"] < rate["samples"] == 50
        interval = binomtest(rate["right"], rate["samples"]).proportion_ci(method="wilson")
        assert (rate["low"], rate["high"]) == pytest.approx(interval)
    assert found["combinations"] == result(*call, "--seed", 1)["combinations"]
    assert found["combinations"] != result(*call, "--seed", 2)["combinations"]


@pytest.mark.parametrize("split", [[], ["--classify"]])
def test_each_combination_lists_the_tumours_that_it_covers(tmp_path, split):
    tumors = [{"A", "B", "C", "D"}] * 3 + [{"A", "B"}] * 9 + [{"C", "D"}] * 6 + [{"A"}] * 2
    call = ["--tumor", write_list(tmp_path / "tumors", tumors), "--hits", 2, *split]
    found = result(*call, "--samples", tmp_path / "out")["combinations"]
    rows = [line.split("\t") for line in (tmp_path / "out").read_text().splitlines()]
    assert rows == [["step", "genes", "sample"]] + [
        [str(n), ",".join(step["genes"]), name]
        for n, step in enumerate(found, 1)
        for name in step["samples"]
    ]
    for step, numbers in zip(found, [range(12), range(12, 18)], strict=True):
        assert len(set(step["samples"])) == step["tp"]
        assert set(step["samples"]) <= {f"s{n}" for n in numbers}
    assert split or [step["tp"] for step in found] == [12, 6]


def test_a_saved_cover_applies_to_another_cohort(tmp_path):
    old = write_list(tmp_path / "old", [{"A", "B"}] * 3 + [{"=C", "D"}] * 2 + [{"E", "F"}])
    multihit("--tumor", old, "--hits", 2, "-o", tmp_path / "cover")
    tumors = write_list(tmp_path / "tumors", [{"A", "B"}, {"A"}, {"A", "B", "X"}, {"X"}, {"E"}])
    normals = write_list(tmp_path / "normals", [{"=C", "D"}, {"A"}, {"X"}, {"B"}])
    call = ["--apply", tmp_path / "cover", "--tumor", tumors, "--normal", normals]
    done = run(PROGRAM, *call, "--json")
    found = json.loads(done.stdout)
    assert [(step["genes"], step["samples"], step["fp"]) for step in found["combinations"]] == [
        (["A", "B"], ["s0", "s2"], 0),
        (["=C", "D"], [], 1),
        (["E", "F"], [], 0),
    ]
    assert (found["sensitivity"]["value"], found["specificity"]["value"]) == (2 / 5, 3 / 4)
    assert "no sample has: F;" in done.stderr
    for clash in ["--samples", tumors], ["-o", tmp_path / "cover"], ["--classify"]:
        multihit(*call, *clash, status=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("A\tB\n", "holds no combination"), ("genes\nA,B\nA,B,C\n", "-:3: expected")],
)
def test_a_wrong_cover_is_refused(text, cause):
    call = ["--apply", "-", "--tumor", SAMPLES / "tumors.maf"]
    assert cause in multihit(*call, input=text, status=1).stderr


def test_a_maf_counts_only_the_classes_that_change_a_protein():
    found = result(
        "--tumor", SAMPLES / "tumors.maf", "--normal", SAMPLES / "normals.txt", "--hits", 2
    )
    assert (found["genes"], found["tumors"], found["normals"], found["covered"]) == (4, 4, 2, 3)
    first, second = found["combinations"]
    assert (first["genes"], first["tp"], first["tn"]) == (["KRAS", "TP53"], 2, 2)
    assert (second["genes"], second["tp"], second["tn"]) == (["APC", "TTN"], 1, 1)
    assert (second["f"], second["f_remaining"]) == pytest.approx((1.1 / 6, 1.1 / 4))


@pytest.mark.parametrize(
    "text",
    [
        "A 1\nB 1\nA 2\nB 2\n",
        "\n# note\n  B\t2  \n\nA\t2\nB\t1\nA\t1\nA\t1",
        'sep=;\n"Sample";"Gene";"Note"\n"1";"A";"x;y"\n1;B\n;;\n2;A;\n2;B;\n',
        "gene,sample\nA,1\nB,1\ngene,sample\nA, 2\nB, 2\n",
        "Mutations by patient,\n\ngene,sample\nA,1\nB,1\nA,2\nB,2\n",
        "Gene Name,Sample ID\nA,1\nB,1\nA,2\nB,2\n",
        "```csv\ngene,sample\n,-\nA,1\nB,1\nA,2\nB,2\nTotal,6\n```\n",
        "gene donor\nA 1\nB 1\nA 2\nB 2\n",
        "donor gene\n1 A\n1 B\n2 A\n2 B\n",
        "Our mutations\n\ngene\tsample\nA\t1\nB\t1\nA\t2\nB\t2\n",
        "case_id,hgnc\n1,A\n1,B\n2,A\n2,B\n",
        "A tumor\nB tumor\nA 2\nB 2\n",
        "V1 V2\nA 1\nB 1\nA 2\nB 2\n",
        "0,1\nA,1\nB,1\nA,2\nB,2\n",
        '"","V1","V2"\n"1","A",1\n"2","B",1\n"3","A",2\n"4","B",2\n',
        '"gene" "sample"\n"1" "A" 1\n"2" "B" 1\n"3" "A" 2\n"4" "B" 2\n',
        ",gene,sample\n0,A,1\n1,B,1\n2,A,2\n3,B,2\n4,Unknown,2\n5,C,NA\n",
        "gene,sample,mutated\nA,1,1\nB,1,1\nC,1,0\nA,2,TRUE\nB,2,2\nC,2,FALSE\n",
        "#sample\tgene\teffect\n1\tA\tmissense_variant\n1\tB\tintron_variant&stop_gained\n"
        "1\tC\tsynonymous_variant\n2\tA\tNonsense_Mutation\n2\tB\tstopgain\n2\tC\tSilent\n",
        "Gene name,Sample name,Mutation Description\nA,1,Substitution - Missense\nB,1,Nonsense\n"
        "C,1,Substitution - coding silent\nA,2,Deletion - Frameshift\nB,2,Missense\n",
        'sample,genes\n1,"A, B"\n2,B;A\n',
        "A Zoë\nB Zoe\u0308\nA 2\nB 2\n",
        "2 2 -1 2 0\n0 0 1 A s\n0 1 1 A t\n1 0 1 B s\n1 1 1 B t\n\n",
    ],
)
def test_forms_of_one_cohort(text):
    found = result("--tumor", "-", "--hits", 2, input=text)
    assert (found["genes"], found["tumors"], found["covered"]) == (2, 2, 2)
    assert found["combinations"][0]["genes"] == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("gene,sample,x\nA,1,1\nB,1,0\n", ("--columns 1,2,3", 1, 1), ("--columns 1,2", 2, 1)),
        (
            "gene,sample,x\nA,1,Silent\nB,1,Splice_Site\n",
            ("--columns 1,2,3", 1, 1),
            ("--columns 1,2", 2, 1),
        ),
        ("s TP53\ns A\ns B\n", ("--columns 2,1", 3, 1), ("--columns 1,2", 1, 3)),
        ("what who\nA 1\nB 1\nA 2\nB 2\n", ("--header yes", 2, 2), ("--header no", 3, 3)),
        ("sample,gene\n#1,A\n2,A\n", ("--comments yes", 1, 1), ("--comments no", 1, 2)),
    ],
)
def test_a_file_with_two_readings_names_the_option_for_each(text, one, other):
    call = ["--tumor", "-", "--hits", 2]
    for option, genes, tumors in one, other:
        assert option in multihit(*call, input=text, status=1).stderr
        found = result(*call, *option.split(), input=text)
        assert (found["genes"], found["tumors"]) == (genes, tumors)


def test_the_normals_have_options_of_their_own():
    call = ["--tumor", SAMPLES / "tumors.maf", "--normal", "-", "--hits", 2]
    assert "--normal-columns 2,1" in multihit(*call, input="n TP53\n", status=1).stderr
    assert result(*call, "--normal-columns", "2,1", input="n TP53\nn APC\n")["normals"] == 1


def test_another_encoding_is_named_by_the_user(tmp_path):
    (tmp_path / "list").write_text("A Zoë\nB Zoë\n", "utf-16")
    call = ["--tumor", tmp_path / "list", "--hits", 2]
    assert "--encoding" in multihit(*call, status=1).stderr
    assert result(*call, "--encoding", "UTF-16")["combinations"][0]["samples"] == ["Zoë"]


def test_a_sample_whose_rows_all_say_no_is_still_a_sample():
    text = "gene,sample,mutated\nA,1,1\nA,2,0\n"
    assert result("--tumor", "-", "--hits", 2, input=text)["tumors"] == 2


def test_it_says_what_it_took_for_what():
    text = "sample,gene,Mutation Type\n1,A,snv\n1,B,indel\n1,C,Silent\n1,Unknown,snv\n"
    printed = multihit("--tumor", "-", "--hits", 2, "--classes", "SNV,indel", input=text).stdout
    assert printed.split("\n\n")[1].splitlines() == [
        "-: the header is line 1",
        "-: genes: column 2 (gene)",
        "-: samples: column 1 (sample)",
        "-: classes: column 3 (Mutation Type)",
        "-: rows that count: 2",
        "-: rows that do not: 1 of another class, 1 of an unknown gene or sample",
    ]


@pytest.mark.parametrize(
    ("gene", "warned"), [("2-Sep", True), ("2024-03-01", True), ("SEPT2", False), ("7157", False)]
)
def test_a_gene_that_became_a_date_gets_a_warning(gene, warned):
    done = multihit("--tumor", "-", "--hits", 2, input=f"{gene} s\nTP53 s\n")
    assert (f"'{gene}' looks like a date" in done.stderr) == warned


def test_normals_with_other_gene_names_get_a_warning():
    call = ["--tumor", SAMPLES / "tumors.maf", "--normal", "-", "--hits", 2]
    assert "share no gene" in multihit(*call, input="ENSG00000141510 n\n").stderr
    assert "'KRAS' and 'Kras'" in multihit(*call, input="TP53 n\nKras n\n").stderr
    assert multihit(*call, input="TP53 n\n").stderr == ""


def test_an_unknown_class_is_left_out_with_a_warning():
    text = "gene,sample,variant classification\nA,1,Splice site\nB,1,Silent\nC,1,Odd\n"
    done = multihit("--tumor", "-", "--hits", 2, "--json", input=text)
    assert json.loads(done.stdout)["genes"] == 1
    assert "unknown class: 1;" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no mutation"),
        ("A 1\nB\n", "-:2: expected 'GENE SAMPLE'"),
        ("a,b,c\n1,2,3\n", "Hugo_Symbol"),
        ("gene,sample\n,1\n", "gene is missing"),
        ("Hugo_Symbol\tx\tTumor_Sample_Barcode\nA\tx\n", "cut short"),
        ("gene,sample,Variant_Classification\nA,1,Silent\n", "class that counts"),
        ("2 2 -1 2 0\n0 0 1 A s\n", "cut short"),
        ("1 1 -1 1 0\n0 7 1 A s\n", "below 1"),
        ("4000000000 2 -1 2 0\n", "too many"),
    ],
)
def test_bad_input_is_named(text, cause):
    assert cause in multihit("--tumor", "-", "--hits", 2, input=text, status=1).stderr


@given(
    st.lists(
        st.sampled_from(["gene", "sample", "effect", "Silent", "V1", "-1", *'01A#",\t \n\n']),
        max_size=20,
    )
)
def test_any_text_is_read_or_refused(words):
    done = multihit("--tumor", "-", "--hits", 2, input="".join(words), status=None)
    assert done.returncode == 0 or (done.returncode, done.stderr[:18]) == (1, "umtune-multihit: -")


def test_names_stay_text_in_the_table(tmp_path):
    multihit("--tumor", "-", "--hits", 2, "-o", tmp_path / "out", input="=1+2 s\n\x1b[2J t\n=B s\n")
    assert "\t'=1+2,=B\t" in (tmp_path / "out").read_text()


def test_too_many_sets_to_visit_are_refused():
    call = ["--generate", "genes=20000,tumors=1,normals=0", "--hits", 5, "--scheme", "3x1"]
    assert "--scheme pruned" in multihit(*call, status=1).stderr

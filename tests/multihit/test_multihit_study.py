import csv
import sys

from harness import BUILD, ROOT, run


def test_the_quick_study_labels_every_row(tmp_path):
    script = ROOT / "experiments" / "multihit_study.py"
    call = ["--quick", "--device", "cpu", "--hits", 3, "-o", tmp_path / "study.csv"]
    run(sys.executable, script, *call, env={"UMTUNE_BUILD": BUILD, "OMP_NUM_THREADS": 1})
    rows = {
        row["case"]: row
        for row in csv.DictReader((tmp_path / "study.csv").read_text().splitlines())
    }
    studies = {row["study"] for row in rows.values()}
    assert studies == {"schemes", "schedules", "memory", "scaling", "weak"}
    assert (rows["pruned"]["source"], rows["60 parts"]["source"]) == ("measured", "predicted")
    assert (
        float(rows["3x1 equi-area"]["imbalance"])
        < 0.01
        < float(rows["3x1 equi-distance"]["imbalance"])
    )

import csv
import sys

from harness import BUILD, ROOT, run


def test_the_quick_study_takes_tables_and_sizes(tmp_path):
    (tmp_path / "=own.csv").write_text("x,y\n1,2\n2,1\n3,5\n")
    call = [tmp_path / "=own.csv", "--quick", "--devices", "cpu", "--sizes", 16, 99999]
    script = ROOT / "experiments" / "gp_study.py"
    run(sys.executable, script, *call, "-o", tmp_path / "study.csv", env={"UMTUNE_BUILD": BUILD})
    rows = list(csv.DictReader((tmp_path / "study.csv").read_text().splitlines()))
    assert [(row["set"], row["n"]) for row in rows] == [("'=own.csv", "3"), ("generated", "16")]
    assert all(float(row["cpu_seconds"]) > 0 for row in rows)

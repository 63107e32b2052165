"""umtune-gp against SciPy, finite differences and the reference answers."""

import json

import numpy as np
import pytest
from harness import BIN, DATA, needs_data, run
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

NAMES = ("alpha", "rho", "sigma")
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])


def gp(*arguments, device="cpu", threads=1, **options):
    environment = {"OMP_NUM_THREADS": threads}
    return run(BIN / "umtune-gp", "--device", device, *arguments, env=environment, **options)


def result(*arguments, **options):
    return json.loads(gp("--json", *arguments, **options).stdout)


def flags(parameters):
    return [f"--{name}={float(value)!r}" for name, value in zip(NAMES, parameters, strict=True)]


def gradient(found):
    return [found["gradient"][name] for name in NAMES]


def write_series(folder, count, seed=1):
    random = np.random.default_rng(seed)
    x = random.uniform(-5, 5, count)
    y = np.sin(2 * x) + 0.2 * random.standard_normal(count)
    np.savetxt(folder / "data.csv", np.c_[x, y], delimiter=",", header="t,v", comments="")
    return x, y, [folder / "data.csv", "--x", "t", "--y", "v"]


def signal(a, b, alpha, rho):
    return alpha**2 * np.exp(-0.5 * (np.subtract.outer(a, b) / rho) ** 2)


def reference(x, y, alpha, rho, sigma):
    """The likelihood, and its gradient by the trace formula, which the program does not use."""
    k, identity = signal(x, x, alpha, rho), np.eye(len(x))
    factor = cho_factor(k + sigma**2 * identity)
    weights = cho_solve(factor, y)
    value = -y @ weights / 2 - np.log(np.diag(factor[0])).sum() - len(x) / 2 * np.log(2 * np.pi)
    outer = np.outer(weights, weights) - cho_solve(factor, identity)
    by = [2 * k / alpha, k * np.subtract.outer(x, x) ** 2 / rho**3, 2 * sigma * identity]
    return value, np.array([(outer * derivative).sum() / 2 for derivative in by])


def assert_matches_scipy(folder, count, block, parameters, device):
    x, y, data = write_series(folder, count)
    found = result(*data, *flags(parameters), "--block", block, device=device)
    value, slope = reference(x, y, *parameters)
    assert found["log_marginal_likelihood"] == pytest.approx(value, rel=1e-10, abs=1e-9)
    assert gradient(found) == pytest.approx(slope, rel=1e-8, abs=1e-8)


@given(
    count=st.integers(1, 300),
    block=st.sampled_from([1, 7, 64, 128, 129, 200, 512]),
    parameters=st.tuples(st.floats(0.3, 3), st.floats(0.05, 5), st.floats(0.1, 2)),
)
def test_any_size_and_block_matches_scipy(tmp_path_factory, count, block, parameters):
    assert_matches_scipy(tmp_path_factory.mktemp("series"), count, block, parameters, "cpu")


@each_device
@pytest.mark.parametrize(("count", "block"), [(1, 512), (1025, 512), (700, 257)])
def test_ragged_panels_match_scipy(tmp_path, device, count, block):
    assert_matches_scipy(tmp_path, count, block, (1.3, 0.7, 0.2), device)


@each_device
def test_the_gradient_matches_finite_differences(device):
    def at(parameters):
        return result("--generate", "n=300", "--block", 128, *flags(parameters), device=device)

    centre, step = np.array([1.2, 0.8, 0.15]), 1e-5
    differences = [
        (
            at(centre + move)["log_marginal_likelihood"]
            - at(centre - move)["log_marginal_likelihood"]
        )
        / (2 * step)
        for move in step * np.eye(3)
    ]
    assert gradient(at(centre)) == pytest.approx(differences, rel=1e-6)


@needs_data
@each_device
def test_reference_answers(device):
    data = [DATA / "regression" / "co2-mm-mlo.csv", "--x", 2, "--y", 3, "--standardize"]
    found = result(*data, *flags((1, 10, 0.1)), device=device)
    values = [
        found[key] for key in ("log_marginal_likelihood", "quadratic_form", "log_determinant")
    ]
    assert values == pytest.approx([921.426816405, 347.159752996, -3697.072580262], abs=1e-8)
    by_logarithms = np.multiply(gradient(found), (1, 10, 0.1))
    assert by_logarithms == pytest.approx([-2.833813434, 24.102873277, -470.006433570], abs=1e-8)


@each_device
def test_runs_repeat_bit_for_bit(device):
    call = ["--generate", "n=5000" if device == "gpu" else "n=300", "--block", 128]
    first = result(*call, device=device)
    again = result(*call, "--repeat", 3, device=device, threads=2)
    assert first["log_marginal_likelihood"] == again["log_marginal_likelihood"]
    assert first["gradient"] == again["gradient"]


@each_device
def test_predictions_are_in_the_files_units(tmp_path, device):
    x, y, data = write_series(tmp_path, 150)
    targets = np.linspace(-9, 9, 400)  # more than one batch
    np.savetxt(tmp_path / "targets.csv", targets, header="t", comments="")
    output = ["--predict", tmp_path / "targets.csv", "-o", tmp_path / "out.csv"]
    gp(*data, *flags((1.1, 0.9, 0.3)), "--standardize", "--block", 64, *output, device=device)

    cross = signal(x, targets, 1.1, 0.9)
    solved = np.linalg.solve(signal(x, x, 1.1, 0.9) + 0.3**2 * np.eye(len(x)), cross)
    variance = 1.1**2 - (cross * solved).sum(axis=0)
    found = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    assert found["x"] == pytest.approx(targets)
    assert found["mean"] == pytest.approx(y.mean() + (y - y.mean()) @ solved, abs=1e-10)
    assert found["variance"] == pytest.approx(y.var() * variance, abs=1e-10)
    assert found["variance_with_noise"] == pytest.approx(y.var() * (variance + 0.3**2), abs=1e-10)


@each_device
def test_the_fit_finds_scipys_maximum_and_predicts_from_it(tmp_path, device):
    x, y, data = write_series(tmp_path, 120)

    def loss(logarithms):
        value, slope = reference(x, y, *np.exp(logarithms))
        return -value, -slope * np.exp(logarithms)

    best = minimize(loss, [0, 0, -1], jac=True, tol=1e-12, method="L-BFGS-B")
    found = result(*data, "--fit", "-o", tmp_path / "fitted", device=device)
    fitted = [found["parameters"][name] for name in NAMES]
    assert found["fit"]["converged"]
    assert found["log_marginal_likelihood"] == pytest.approx(-best.fun, abs=1e-6)
    assert fitted == pytest.approx(np.exp(best.x), rel=1e-3)
    gp(*data, *flags(fitted), "-o", tmp_path / "given", device=device)
    assert (tmp_path / "fitted").read_text() == (tmp_path / "given").read_text()


def test_a_fit_without_a_maximum_says_so():
    done = gp("--generate", "n=200,noise=0", "--fit", "--json")
    assert not json.loads(done.stdout)["fit"]["converged"]
    assert "no maximum" in done.stderr


def test_dates_are_years_and_missing_values_are_left_out():
    call = ["-", "--x", 1, "--y", 2, *flags((1, 1, 0.1))]
    dated = result(*call, input="day;v\r\n2001-01-01;1,5\r\n2002-01-01;NA\r\n2004-01-01;-0,5\r\n")
    plain = result(*call, input="2001 1.5\n2004 -0.5\n")
    assert (dated["observations"], dated["skipped_rows"]) == (2, 1)
    assert dated["log_marginal_likelihood"] == pytest.approx(plain["log_marginal_likelihood"], 1e-4)


@each_device
@pytest.mark.parametrize("spec", ["n=700", None], ids=["close", "equal"])
def test_a_singular_matrix_gets_a_cure_that_works(device, spec):
    data = ["--generate", spec] if spec else ["-", "--x", 1, "--y", 2]
    options = {"device": device, "input": "1 1\n2 0\n1 3\n"}
    message = gp(*data, "--sigma", 0, status=1, **options).stderr
    assert "not positive definite" in message
    gp(*data, "--sigma", message.split("try ")[1].split(")")[0], **options)


@pytest.mark.parametrize(
    ("arguments", "text", "status", "cause"),
    [
        (["--x", 1], "1 2\n", 2, "--y COL"),
        (["--x", 1, "--y", 2, "--rho", 0], "1 2\n", 2, "too small"),
        (["--x", 1, "--y", 2, "--sigma", "nan"], "1 2\n", 2, "nan"),
        (["--x", 1, "--y", 2, "--sigma", 0, "--fit"], "1 2\n", 2, "sigma of 0"),
        (["--x", 1, "--y", 2, "--predict", "x"], "1 2\n", 2, "needs -o"),
        (["--x", "a", "--y", "c"], "a,b\n1,2\n", 1, "'c'"),
        (["--x", 1, "--y", 2, "--standardize"], "1 .1\n2 .1\n3 .1\n", 1, "in every row"),
        (["--x", 1, "--y", 2], "1 2\n2 1e200\n", 1, "line 2"),
        (["--x", 1, "--y", 2], "1 2\n" * 500_001, 1, "more than 500000 rows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(arguments, text, status, cause):
    assert cause in gp("-", *arguments, input=text, status=status).stderr


def test_more_points_than_memory_are_refused_at_once():
    assert "take a sample" in gp("--generate", "n=500k", status=1).stderr

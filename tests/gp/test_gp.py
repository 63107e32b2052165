"""umtune-gp against SciPy, finite differences, a posterior on a grid and reference answers."""

import json

import numpy as np
import pytest
from harness import BIN, DATA, needs_data, run
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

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


def signal(a, b, alpha, rho, kernel="se"):
    """The Matern kernels are in their general form, by Bessel functions."""
    r = cdist(np.reshape(a, (len(a), -1)) / rho, np.reshape(b, (len(b), -1)) / rho)
    if kernel == "se":
        return alpha**2 * np.exp(-0.5 * r**2)
    order = {"matern32": 1.5, "matern52": 2.5}[kernel]
    r = np.maximum(np.sqrt(2 * order) * r, 1e-30)
    return alpha**2 * 2 ** (1 - order) / gamma(order) * r**order * kv(order, r)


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
@pytest.mark.parametrize(
    ("kernel", "count", "columns"), [("se", 300, 3), ("matern32", 90, 1), ("matern52", 40, 32)]
)
def test_kernels_with_a_length_scale_for_each_column(tmp_path, device, kernel, count, columns):
    random = np.random.default_rng(1)
    table, targets = random.normal(size=(count, columns + 1)), random.normal(size=(99, columns))
    table[1, :-1] = table[0, :-1]  # the Matern kernels' root is not smooth there
    x, y = table[:, :-1], table[:, -1]
    np.savetxt(tmp_path / "data", table)
    np.savetxt(tmp_path / "targets", targets)
    at = np.r_[1.2, random.uniform(0.5, 2, columns) * np.sqrt(columns), 0.4]

    def covariance(at):
        return signal(x, x, at[0], at[1:-1], kernel) + at[-1] ** 2 * np.eye(count)

    def likelihood(at):
        k = covariance(at)
        return -(y @ np.linalg.solve(k, y) + np.linalg.slogdet(2 * np.pi * k)[1]) / 2

    call = ["--x", ",".join(str(1 + column) for column in range(columns)), "--y", columns + 1]
    call += ["--alpha", at[0], "--rho", ",".join(map(str, at[1:-1])), "--sigma", at[-1]]
    call += ["--kernel", kernel, "--predict", tmp_path / "targets", "-o", tmp_path / "out"]
    found = result(tmp_path / "data", *call, "--block", 64, device=device)
    moves = 1e-5 * np.eye(len(at))
    differences = [(likelihood(at + move) - likelihood(at - move)) / 2e-5 for move in moves]
    assert found["log_marginal_likelihood"] == pytest.approx(likelihood(at), rel=1e-10)
    assert np.hstack(gradient(found)) == pytest.approx(differences, rel=1e-5, abs=1e-6)
    means = signal(targets, x, at[0], at[1:-1], kernel) @ np.linalg.solve(covariance(at), y)
    written = np.loadtxt(tmp_path / "out", delimiter=",", skiprows=1)
    assert written[:, :-2] == pytest.approx(np.c_[targets, means], abs=1e-9)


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


def test_the_fit_finds_a_season_under_a_trend():
    x = np.arange(120) / 8
    y = x + 0.5 * np.sin(2 * np.pi * x) + np.random.default_rng(1).normal(0, 0.02, len(x))
    call = ["-", "--x", 1, "--y", 2, "--standardize", "--fit"]
    text = "".join(f"{a} {b}\n" for a, b in zip(x, y, strict=True))
    several, one = result(*call, input=text), result(*call, "--rho", 3, input=text)
    assert several["parameters"]["rho"] < 1 < one["parameters"]["rho"]
    assert several["log_marginal_likelihood"] > one["log_marginal_likelihood"] + 50


def test_the_fit_sets_aside_a_column_that_does_not_matter():
    a, b, noise = np.random.default_rng(1).normal(size=(3, 60))
    rows = zip(b, np.sin(2 * a) + 0.1 * noise, a, strict=True)
    text = "b,y,a\n" + "".join(",".join(map(str, row)) + "\n" for row in rows) + "NA,1,1\n"
    found = result("-", "--x", "a, b", "--y", "y", "--fit", input=text)
    assert (found["fit"]["converged"], found["skipped_rows"]) == (True, 1)
    assert found["parameters"]["rho"][0] < 2 < 20 < found["parameters"]["rho"][1]


def test_a_fit_without_a_maximum_says_so():
    done = gp("--generate", "n=60,noise=0", "--fit", "--json")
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
        (["--x", "1,", "--y", 2], "1 2\n", 2, "empty item"),
        (["--x", "1," * 32 + "1", "--y", 2], "1 2\n", 2, "at most 32"),
        (["--x", 1, "--y", 2, "--rho", "1,2"], "1 2\n", 2, "one for each column"),
        (["--x", 1, "--y", 2, "--draws", "x"], "1 2\n", 2, "need --sample"),
        (["--x", 1, "--y", 2, "--sample", 9, "--prior", "alpha=0"], "1 2\n", 2, "--prior"),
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


def posterior_on_a_grid(x, y, alpha=2, sigma=1, rho_shape=8.91924, rho_scale=34.5805):
    """Each parameter's mean and deviation."""
    axes = [np.geomspace(*ends, 70) for ends in [(1e-3, 12), (0.1, 40), (0.02, 4)]]
    alphas, rhos, sigmas = grid = np.meshgrid(*axes, indexing="ij")
    values, vectors = np.linalg.eigh([signal(x, x, 1, rho) for rho in axes[1]])
    variances = alphas[..., None] ** 2 * values[:, None] + sigmas[..., None] ** 2
    density = -((y @ vectors)[:, None] ** 2 / variances + np.log(variances)).sum(axis=-1) / 2
    density += stats.norm.logpdf(alphas, 0, alpha) + stats.norm.logpdf(sigmas, 0, sigma)
    density += stats.invgamma.logpdf(rhos, rho_shape, scale=rho_scale)
    weights = np.exp(density - density.max()) * alphas * rhos * sigmas
    means = [np.average(each, weights=weights) for each in grid]
    squares = [np.average(each**2, weights=weights) for each in grid]
    return means, np.sqrt(squares - np.square(means))


def read_draws(path, chains):
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 2:].T.reshape(3, chains, -1)


@each_device
@pytest.mark.parametrize(
    ("count", "prior"), [(5, {}), (20, {"alpha": 1, "sigma": 0.5, "rho_shape": 5, "rho_scale": 4})]
)
def test_the_draws_follow_the_posterior(tmp_path, device, count, prior):
    x, y, data = write_series(tmp_path, count)
    spec = ["--prior", ",".join(f"{key}={value}" for key, value in prior.items())] if prior else []
    found = result(*data, *spec, "--sample", 300 if device == "gpu" else 1500, device=device)
    for name, mean, sd in zip(NAMES, *posterior_on_a_grid(x, y, **prior), strict=True):
        summary = found["posterior"][name]
        error = sd / np.sqrt(summary["ess"])
        assert summary["mean"] == pytest.approx(mean, abs=4 * error)
        assert summary["sd"] == pytest.approx(sd, abs=6 * error)
        assert summary["r_hat"] < 1.03
        assert summary["ess"] > found["sampler"]["draws"] / 2


def normal_ranks(values):
    ranks = stats.rankdata(values).reshape(values.shape)
    return stats.norm.ppf((ranks - 3 / 8) / (values.size + 1 / 4))


def r_hat(halves):
    within = halves.var(axis=1, ddof=1).mean()
    return np.sqrt((halves.var(axis=1).mean() + halves.mean(axis=1).var(ddof=1)) / within)


def test_the_diagnostics_are_those_of_the_draws(tmp_path):
    call = ["--generate", "n=8", "--sample", 60, "--chains", 50, "--warmup", 60]
    found = result(*call, "--draws", tmp_path / "draws")["posterior"]
    for name, draws in zip(NAMES, read_draws(tmp_path / "draws", 50), strict=True):
        halves = draws.reshape(100, -1)
        both = [r_hat(normal_ranks(each)) for each in (halves, abs(halves - np.median(halves)))]
        expected = {"mean": draws.mean(), "sd": draws.std(ddof=1), "r_hat": max(both)}
        assert {key: found[name][key] for key in expected} == pytest.approx(expected)
        # A chain's mean varies as that of its effective number of independent draws.
        by_spread = 50 / normal_ranks(draws).mean(axis=1).var(ddof=1)
        assert 0.6 < found[name]["ess"] / by_spread < 1.6


def test_predictions_average_over_the_draws(tmp_path):
    x, y, data = write_series(tmp_path, 12)
    gp(*data, "--sample", 20, "--draws", tmp_path / "draws", "-o", tmp_path / "out")
    draws = read_draws(tmp_path / "draws", 1)[:, 0]
    means, variances = [], []
    for alpha, rho, sigma in draws.T:
        k = signal(x, x, alpha, rho)
        solved = np.linalg.solve(k + sigma**2 * np.eye(len(x)), k)
        means.append(y @ solved)
        variances.append(alpha**2 - (k * solved).sum(axis=0))
    variance = np.mean(variances, axis=0) + np.var(means, axis=0)
    expected = np.c_[x, np.mean(means, axis=0), variance, variance + np.mean(draws[2] ** 2)]
    assert np.loadtxt(tmp_path / "out", delimiter=",", skiprows=1) == pytest.approx(expected)


def test_the_seed_alone_decides_the_draws():
    call = ["--generate", "n=10", "--sample", 10, "--warmup", 10, "--chains", 1]
    first = result(*call)["posterior"]
    assert first == result(*call)["posterior"] != result(*call, "--seed", 2)["posterior"]


def test_each_column_has_a_posterior_and_short_chains_are_doubted():
    done = gp("-", "--x", "1,2", "--y", 3, "--sample", 9, "--json", input="0 0 1\n3 5 0\n6 2 1\n")
    assert len(json.loads(done.stdout)["posterior"]["rho"]) == 2
    assert "not mixed" in done.stderr


@pytest.mark.parametrize(
    ("text", "cure"), [("1 400\n9 410\n5 420\n", "--standardize"), ("0 1\n900 0\n", "rho_scale=")]
)
def test_a_prior_in_other_units_is_pointed_out(text, cure):
    assert cure in gp("-", "--x", 1, "--y", 2, "--sample", 4, "--warmup", 0, input=text).stderr

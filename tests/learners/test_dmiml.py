import cvxpy as cp
import numpy as np
import pytest
from planted import planted_bags
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from bagwise import DMIML, Bags, Level
from bagwise.solvers.penalties import PENALTIES

BAGS, LABELS, _ = planted_bags()
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def loss(bags, labels, weights, intercepts):
    hazards = bags.sum(np.logaddexp(0, bags.instances @ weights.T + intercepts)) + 1e-300
    return np.where(labels == 1, -np.log(-np.expm1(-hazards)), hazards).sum()


def objective(model, bags, labels):
    size = PENALTIES[model.penalty].value(model.coef_)
    return loss(bags, labels, model.coef_, model.intercept_) + model.alpha * size


def trace_norm(weights):
    """As 2 |W| = min over P of tr(P) + sum of w' P^-1 w, which keeps cvxpy's cones small."""
    mixing = cp.Variable((weights.shape[0],) * 2, PSD=True)
    return (
        cp.trace(mixing)
        + sum(cp.matrix_frac(weights[:, j], mixing) for j in range(weights.shape[1]))
    ) / 2


@pytest.mark.parametrize(
    ("penalty", "size"),
    [("l2", cp.sum_squares), ("l1", lambda w: cp.sum(cp.abs(w))), ("trace", trace_norm)],
)
@pytest.mark.parametrize("width", [5, 70])
@pytest.mark.parametrize("scales", [1, 30], ids=["scaled", "unscaled"])
def test_on_bags_of_one_it_reaches_cvxpys_optimum(penalty, size, width, scales):
    """There the loss is the logistic one, which is convex."""
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(90, width)) + rng.normal(size=(90, 1))
    labels = (raw[:, :3] + rng.normal(size=(90, 3)) > 0.5) * 1
    instances = raw * np.geomspace(1 / scales, scales, width)
    weights, intercepts = cp.Variable((3, width)), cp.Variable((1, 3))
    scores = instances @ weights.T + np.ones((90, 1)) @ intercepts
    losses = cp.sum(cp.logistic(cp.multiply(1 - 2 * labels, scores)))
    best = cp.Problem(cp.Minimize(losses + 4 * size(weights))).solve(cp.CLARABEL)
    bags = Bags.singletons(instances + 1e4 * (scales - 1))
    model = DMIML(penalty, alpha=4).fit(bags, labels)
    assert objective(model, bags, labels) == pytest.approx(best, rel=2e-3)


def test_on_bags_it_reaches_scipys_optimum():
    def plain(flat):
        model = flat.reshape(3, -1)
        return loss(BAGS, LABELS, model[:, :-1], model[:, -1]) + np.square(model[:, :-1]).sum() / 2

    best, model = minimize(plain, np.zeros(21)), DMIML(alpha=0.5).fit(BAGS, LABELS)
    assert objective(model, BAGS, LABELS) == pytest.approx(best.fun, rel=1e-5)
    assert model.coef_ == pytest.approx(best.x.reshape(3, -1)[:, :-1], abs=5e-3)


def test_l1_gives_exact_zeros_and_the_trace_norm_a_low_rank():
    assert (DMIML("l1", alpha=3).fit(BAGS, LABELS).coef_ != 0).tolist() == np.eye(3, 6).tolist()
    twice = np.hstack([LABELS[:, :2]] * 2)
    assert np.linalg.matrix_rank(DMIML("trace", alpha=3).fit(BAGS, twice).coef_, tol=1e-9) == 2


def test_no_penalty_has_three_spellings_and_ends_on_separable_bags():
    models = [each.fit(BAGS, LABELS) for each in (DMIML("none"), DMIML(None), DMIML("l1", alpha=0))]
    assert all(np.array_equal(model.coef_, models[0].coef_) for model in models)
    assert loss(BAGS, LABELS, models[0].coef_, models[0].intercept_) < 0.01


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_warm_path_ends_at_the_cold_fit_and_notices_edited_instances(penalty):
    bags, warm = BAGS.with_instances(BAGS.instances.copy()), DMIML(penalty, warm_start=True)
    for alpha in (64, 8, 1):
        warm.set_params(alpha=alpha).fit(bags, LABELS)
    bags.instances[:] *= 2
    cold = objective(DMIML(penalty).fit(bags, LABELS), bags, LABELS)
    assert objective(warm.fit(bags, LABELS), bags, LABELS) == pytest.approx(cold, rel=1e-3)


def test_repeated_instances_fit_as_distinct_ones_do():
    rng = np.random.default_rng(0)
    bags = Bags.from_sizes(np.eye(8)[rng.integers(8, size=240)], [4] * 60)
    labels = bags.max(bags.instances[:, :2])
    jittered = bags.with_instances(bags.instances + 1e-9 * rng.normal(size=(240, 8)))
    assert DMIML().fit(bags, labels).coef_ == pytest.approx(
        DMIML().fit(jittered, labels).coef_, abs=0.01
    )


def test_a_level_counts_as_more_bags():
    owners = np.arange(len(BAGS)) // 2
    level = Level.above(BAGS, owners, np.maximum(LABELS[::2], LABELS[1::2]))
    joined = DMIML().fit([*BAGS, *level.gather(BAGS)], np.vstack([LABELS, level.labels]))
    assert DMIML().fit(BAGS, LABELS, levels=[level]).coef_ == pytest.approx(joined.coef_, abs=0.01)


def test_too_few_passes_are_a_warning():
    with pytest.warns(ConvergenceWarning, match="2 passes"):
        DMIML(max_iter=2).fit(BAGS, LABELS)

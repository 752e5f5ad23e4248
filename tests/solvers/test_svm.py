from itertools import pairwise

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from bagwise.evaluation.oracles import l1_svm_optimum, svm_optimum
from bagwise.solvers.bag_svm import solve_bag_svm
from bagwise.solvers.kernels import SharedGram, rbf
from bagwise.solvers.lp import solve_l1_svm
from bagwise.solvers.svm import solve_svm

seeds = st.integers(0, 10_000)
costs = st.sampled_from([0.01, 1.0, 30.0])


def problem(seed, n=40):
    """Coarse coordinates, so that points repeat, sometimes with both labels."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 3)).round(rng.integers(0, 3))
    signs = np.where(points[:, 0] + rng.normal(size=n) > 0, 1.0, -1.0)
    signs[:2] = 1, -1
    return rbf(points, points, 0.5), signs


def dual(gram, signs, weights):
    return signs @ weights - weights @ gram @ weights / 2


@given(seeds, costs)
def test_svm_reaches_cvxpys_optimum(seed, cost):
    gram, signs = problem(seed)
    fit = solve_svm(gram.astype(np.float32), signs, cost)
    assert dual(gram, signs, fit.weights) == pytest.approx(svm_optimum(gram, signs, cost), rel=1e-4)
    assert fit.weights.sum() == pytest.approx(0, abs=1e-9)


@given(seeds, costs)
def test_svm_gives_libsvms_margins(seed, cost):
    gram, signs = problem(seed)
    theirs = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(gram, signs).decision_function(gram)
    assert solve_svm(gram.astype(np.float32), signs, cost).margins == pytest.approx(
        theirs, abs=1e-2
    )


@given(seeds, costs)
def test_a_warm_start_from_other_labels_ends_where_a_cold_one_does(seed, cost):
    gram, signs = problem(seed)
    flipped = np.where(np.arange(len(signs)) % 5 == 3, -signs, signs)
    warm = solve_svm(gram, flipped, cost, start=solve_svm(gram, signs, cost))
    cold = solve_svm(gram, flipped, cost)
    assert dual(gram, flipped, warm.weights) == pytest.approx(
        dual(gram, flipped, cold.weights), 1e-4
    )
    assert warm.outputs == pytest.approx(gram @ warm.weights, abs=1e-8)


def test_points_with_no_sign_are_left_out():
    gram, signs = problem(1)
    fit = solve_svm(gram, np.where(np.arange(40) < 30, signs, 0), 1.0)
    assert not fit.weights[30:].any()
    assert fit.margins[:30] == pytest.approx(
        solve_svm(gram[:30, :30].copy(), signs[:30], 1.0).margins
    )


@given(seeds, costs)
def test_bag_svm_reaches_cvxpys_optimum(seed, cost):
    gram, _ = problem(seed)
    offsets = np.concatenate([np.arange(8), np.arange(8, 41, 4)])
    bag_signs = np.repeat([1, -1], 8)
    signs = np.repeat(bag_signs, np.diff(offsets))
    fit = solve_bag_svm(gram, np.arange(40), offsets, bag_signs, np.full(16, cost))

    weights = cp.Variable(40)
    multipliers = cp.multiply(signs, weights)
    budgets = [cp.sum(multipliers[a:b]) <= cost for a, b in pairwise(offsets)]
    objective = cp.Maximize(cp.sum(multipliers) - cp.quad_form(weights, gram, True) / 2)
    best = cp.Problem(objective, [multipliers >= 0, cp.sum(weights) == 0, *budgets]).solve(
        cp.CLARABEL
    )
    assert dual(gram, signs, fit.weights) == pytest.approx(best, rel=1e-3)
    slacks = np.maximum.reduceat(np.maximum(0, 1 - signs * fit.margins), offsets[:-1])
    assert fit.weights @ fit.outputs / 2 + cost * slacks.sum() == pytest.approx(best, rel=1e-2)


@given(seeds, costs, st.sampled_from([5, 150]))
def test_l1_svm_reaches_cvxpys_optimum(seed, cost, n_columns):
    gram, signs = problem(seed, 150)
    features, signs = gram[:50, :n_columns], signs[:50]
    prices = cost * np.random.default_rng(seed).choice([0, 0.3, 1], 50)
    weights, bias = solve_l1_svm(features, signs, prices)
    ours = np.abs(weights).sum() + prices @ np.maximum(0, 1 - signs * (features @ weights + bias))
    assert ours == pytest.approx(l1_svm_optimum(features, signs, prices), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1e6, 1), (0, 1e3)])
def test_rbf_is_right_far_from_the_origin(dtype, offset, spread):
    points = np.random.default_rng(0).normal(size=(30, 4)) * spread
    assert rbf(points + offset, points + offset, 0.3, dtype) == pytest.approx(
        rbf_kernel(points, gamma=0.3), abs=1e-5
    )


def test_a_shared_gram_refuses_what_is_not_a_row():
    shared = SharedGram(np.arange(9.0).reshape(3, 3))
    assert shared(np.array([[2.0]]), shared.row_numbers()).tolist() == [[6, 7, 8]]
    with pytest.raises(IndexError):
        shared(np.array([[3.0]]), shared.row_numbers())

"""The music paper's two optimisation problems in cvxpy, to check the fast solvers against."""

import cvxpy as cp
import numpy as np

from bagwise.bags import Array, Bags
from bagwise.learners.mi_svm import MiSVM
from bagwise.learners.miles import MILES


def svm_optimum(gram: Array, signs: Array, cost: float) -> float:
    """The least soft-margin objective, found through its dual."""
    weights = cp.Variable(len(signs))
    multipliers = cp.multiply(signs, weights)
    dual = cp.sum(multipliers) - cp.quad_form(weights, gram, assume_PSD=True) / 2
    bounds = [multipliers >= 0, multipliers <= cost, cp.sum(weights) == 0]
    return float(cp.Problem(cp.Maximize(dual), bounds).solve(cp.CLARABEL))


def l1_svm_optimum(features: Array, signs: Array, costs: Array) -> float:
    """The least objective of the paper's equation 5."""
    weights, bias = cp.Variable(features.shape[1]), cp.Variable()
    shortfalls = cp.pos(1 - cp.multiply(signs, features @ weights + bias))
    objective = cp.Minimize(cp.norm1(weights) + costs @ shortfalls)
    return float(cp.Problem(objective).solve(cp.CLARABEL))


def mi_svm_gap(model: MiSVM, bags: Bags, labels: Array) -> float:
    """Fit a `MiSVM`; how far is it, relatively, from the best SVM for its final labels?"""
    model.fit(bags, labels)
    signs = np.where(np.concatenate(model.instance_scores(bags, labels)) > 0, 1.0, -1.0)
    margins, weights = np.concatenate(model.instance_scores(bags)), model.dual_coef_[:, 0]
    norm = weights @ model.similarity(model.support_vectors_, model.support_vectors_) @ weights
    ours = norm / 2 + model.C * np.maximum(0, 1 - signs * margins).sum()
    gram = model.similarity(bags.instances, bags.instances)
    return abs(ours / svm_optimum((gram + gram.T) / 2, signs, model.C) - 1)


def miles_gap(model: MILES, bags: Bags, labels: Array) -> float:
    """Fit a `MILES`; how far is it, relatively, from the optimum of its linear program?"""
    model.fit(bags, labels)
    signs = 2.0 * labels - 1
    costs = model.C * np.where(signs > 0, model.mu, 1 - model.mu)
    shortfalls = np.maximum(0, 1 - signs * model.decision_function(bags))
    ours = np.abs(model.dual_coef_).sum() + costs @ shortfalls
    embedded = bags.max(model.similarity(bags.instances, bags.instances))
    return abs(ours / l1_svm_optimum(embedded, signs, costs) - 1)

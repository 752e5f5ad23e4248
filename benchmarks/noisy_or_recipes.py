"""DMIML as one would write it with NumPy and SciPy, or with PyTorch."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

TAU = 1e-9  # the paper's smoothing of the l1 and trace norms
FLOOR = 1e-30


def numpy_dmiml(bags, labels, penalty, alpha, iterations):
    """Weights, intercepts and the iterations made."""
    instances, present = bags.instances.astype(np.float32), labels == 1
    n_tags = labels.shape[1]

    def objective(flat):
        model = flat.reshape(n_tags, -1).astype(np.float32)
        weights = model[:, :-1]
        scores = instances @ weights.T + model[:, -1]
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        hazards = np.maximum(bags.sum(softplus), FLOOR)
        chances = -np.expm1(-hazards)
        loss = np.where(present, -np.log(chances), hazards).sum(dtype=float)
        slopes = expit(scores) * np.where(present, 1 - 1 / chances, 1)[bags.bag_of]
        if penalty == "l2":
            size, pull = np.square(weights).sum(), 2 * weights
        elif penalty == "l1":
            size, pull = np.abs(weights).sum(), np.clip(weights / TAU, -1, 1)
        else:
            left, sizes, right = np.linalg.svd(weights, full_matrices=False)
            size, pull = sizes.sum(), left * np.minimum(sizes / TAU, 1) @ right
        gradient = np.column_stack([slopes.T @ instances + alpha * pull, slopes.sum(axis=0)])
        return loss + alpha * size, gradient.ravel().astype(float)

    start = np.zeros(n_tags * (bags.n_features + 1))
    options = {"maxiter": iterations, "ftol": 0, "gtol": 0}
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    model = result.x.reshape(n_tags, -1)
    return model[:, :-1], model[:, -1], result.nit


def torch_dmiml(bags, labels, penalty, alpha, iterations):
    import torch

    torch.set_num_threads(1)
    instances = torch.tensor(bags.instances, dtype=torch.float32)
    present, bag_of = torch.tensor(labels == 1), torch.tensor(bags.bag_of)
    weights = torch.zeros(labels.shape[1], bags.n_features, requires_grad=True)
    intercepts = torch.zeros(labels.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights, intercepts],
        max_iter=iterations,
        max_eval=10 * iterations,
        tolerance_grad=0,
        tolerance_change=0,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def objective():
        optimiser.zero_grad()
        softplus = torch.nn.functional.softplus(torch.addmm(intercepts, instances, weights.T))
        hazards = torch.zeros(present.shape).index_add(0, bag_of, softplus).clamp_min(FLOOR)
        loss = torch.where(present, -torch.log(-torch.expm1(-hazards)), hazards).sum()
        if penalty == "l2":
            size = weights.square().sum()
        else:
            sizes = weights if penalty == "l1" else torch.linalg.svdvals(weights)
            size = torch.nn.functional.smooth_l1_loss(sizes, 0 * sizes, reduction="sum", beta=TAU)
        total = loss + alpha * size
        total.backward()
        return total

    optimiser.step(objective)
    made = optimiser.state[weights]["n_iter"]
    return weights.detach().double().numpy(), intercepts.detach().double().numpy(), made

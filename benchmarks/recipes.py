"""The music paper's learners as one would write them with libsvm and HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC


def libsvm(gram, signs, C):
    """One SVM's margins on its training points."""
    model = SVC(C=C, kernel="precomputed").fit(gram, signs)
    return model.dual_coef_[0] @ gram[model.support_] + model.intercept_[0]


def libsvm_mi_svm(gram, bags, labels, C):
    """mi-SVM's final imputed labels."""
    inherited = labels[bags.bag_of] == 1
    imputed, tried = inherited, set()
    while imputed.tobytes() not in tried:
        tried.add(imputed.tobytes())
        margins = libsvm(gram, imputed, C)
        imputed = inherited & ((margins > 0) | (margins == bags.max(margins)[bags.bag_of]))
    return imputed


def highs_miles(embedded, signs, costs):
    """MILES's least objective. The primal without presolve is what HiGHS solves fastest."""
    signed = sparse.csc_array(embedded * signs[:, None])
    prices = np.concatenate([np.ones(2 * signed.shape[1]), [0], costs])
    bounds = [(0, None)] * len(prices)
    bounds[2 * signed.shape[1]] = (None, None)
    rows = sparse.hstack([signed, -signed, signs[:, None], sparse.eye_array(len(signs))])
    return linprog(
        prices, -rows, -np.ones(len(signs)), bounds=bounds, options={"presolve": False}
    ).fun

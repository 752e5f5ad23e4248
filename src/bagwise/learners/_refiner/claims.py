"""Sharing a bag's instances out among its known tags, where tags compete.

A noisy-or is content with a few witnesses. So a tag that fills its bags, and seldom comes alone,
loses most of its instances to its companions. A *claim* is the factor that wins them back.
"""

import numpy as np
from scipy.special import expit

from bagwise.bags import Array

_FIRMNESS = 0.85  # 1 would insist on equal shares, whatever the features say
_ROUNDS = 20
_LEAST_UNTAGGED = 0.01
_TINY = 1e-300


def learn_claims(scores: Array, present: Array) -> Array:
    """(n_tags,) factors that bring each tag near an equal share of its bags, by Sinkhorn's scaling.

    Both arguments have a row for each instance: its log-odds, and the tags of its bag.
    """
    is_contested = present.sum(axis=1) > 1
    present = present[is_contested]
    chances = expit(scores[is_contested].astype(float)) * present
    fair = 1 / present.sum(axis=1) @ present
    claims = np.ones(scores.shape[1])
    for _ in range(_ROUNDS):
        taken = claims * (1 / (chances @ claims + _TINY) @ chances)
        claims = (claims * (fair + 1) / (taken + 1)) ** _FIRMNESS
    return claims


def shared_out(scores: Array, claims: Array, possible: Array) -> Array:
    """Instances' log-odds, once the tags that are not `possible` have left the contest."""
    chances, best = expit(scores.astype(float)), scores.max(axis=1, keepdims=True).astype(float)
    others = chances.sum(axis=1, keepdims=True) - expit(best)
    untagged = np.maximum(expit(-best) - others, _LEAST_UNTAGGED * expit(-best))
    chances *= possible
    shares = chances * claims
    shares *= (chances.sum(axis=1) / (shares.sum(axis=1) + _TINY))[:, None]
    rivals = untagged + (shares.sum(axis=1, keepdims=True) - shares)
    return np.log(shares + _TINY) - np.log(rivals + _TINY)

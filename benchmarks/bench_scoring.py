"""Every learner's smallest fit, and its scoring of many more bags than it learnt from."""

from growth import generated
from harness import Comparison, cpu_seconds, peak_megabytes

from bagwise.learners import learner_names, make_learner


def scaling():
    tiny, usual, large = generated(30), generated(400), generated(4000)
    for name in learner_names():
        yield _scoring(make_learner(name), tiny, usual, large)


def _scoring(model, tiny, usual, large):
    model.fit(*tiny).assess(*tiny)  # loads the compiled code
    fit, _ = cpu_seconds(lambda: model.fit(*tiny), 2)
    model.fit(*usual)
    few, many = (
        cpu_seconds(lambda data=data: model.assess(*data), 2)[0] for data in (usual, large)
    )
    peak = peak_megabytes(lambda: model.assess(*large))
    return Comparison(
        f"{type(model).__name__} scoring 20,000 generated instances",
        "10 x its own time on 2,000",
        many,
        10 * few,
        f"peak {peak:.0f} MB; a fit on 150 instances takes {1000 * fit:.0f} ms",
    )

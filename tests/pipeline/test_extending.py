import csv
import re

from checkouts import ROOT, Checkout

OWN_LEARNER = """
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

class Mean(BaseEstimator):
    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        self.model_ = LogisticRegression(alpha=1 / self.C).fit([bag.mean(axis=0) for bag in X], y)
        return self

    def decision_function(self, X):
        return self.model_.decision_function([bag.mean(axis=0) for bag in X])
"""


def test_the_guide_adds_a_learner_and_a_data_set_beside_another_packages_learner(tmp_path):
    guide = (ROOT / "docs" / "architecture.md").read_text().partition("## Adding a medium")[0]
    learner, study = re.findall(r"Add `(.+?)` under", guide)
    own = "my_methods:Mean: {C: 2}"
    params = f"run: []\nbags:\n  learners:\n    {learner}\n    {own}\nstudies:\n  {study}\n"
    checkout = Checkout.new(tmp_path, params)
    for name, source in re.findall(r"(?s)Write `(.+?)`.+?```python\n(.+?)```", guide):
        (tmp_path / name).write_text(source)
    (tmp_path / "my_methods.py").write_text(OWN_LEARNER)
    checkout.run("snakemake two-moons")
    rows = csv.DictReader(checkout.tables()["reports/two-moons/results.csv"].splitlines())
    aucs = {row["learner"]: float(row["value"]) for row in rows if row["metric"] == "bag_auc"}
    assert list(aucs) == ["centroid", "my_methods:Mean"]
    assert min(aucs.values()) > 0.8

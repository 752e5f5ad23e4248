import csv
import re

from checkouts import ROOT, Checkout


def test_the_guide_adds_a_learner_and_a_data_set(tmp_path):
    guide = (ROOT / "docs" / "architecture.md").read_text()
    learner, study = re.findall(r"Add `(.+?)` under", guide)
    params = f"run: []\nbags:\n  learners:\n    {learner}\nstudies:\n  {study}\n"
    checkout = Checkout.new(tmp_path, params)
    for name, source in re.findall(r"(?s)Write `(.+?)`.+?```python\n(.+?)```", guide):
        (tmp_path / name).write_text(source)
    checkout.run("snakemake two-moons")
    (row,) = csv.DictReader(checkout.tables()["reports/two-moons/results.csv"].splitlines())
    assert (row["learner"], row["metric"]) == ("centroid", "bag_auc")
    assert float(row["value"]) > 0.8

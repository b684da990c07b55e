import math

import pytest

from tests.support.data import mixed


@pytest.mark.parametrize("classes", [2, 3])
def test_every_row_gets_reasons_in_the_users_own_terms(lab, algorithm, classes):
    rows = mixed(200).rename_columns({"x": "unit price"}).to_pydict()
    if classes == 3:
        rows["y"] = ["maybe" if z > 75 else y for y, z in zip(rows["y"], rows["z"], strict=True)]
    model = lab.fit(algorithm, rows)
    explained = lab.explain(model, rows)
    assert len(explained) == 200
    for at, reasons in enumerate(explained):
        assert reasons and all(list(reason) == ["feature", "value", "reason", "weight"] for reason in reasons)
        assert all(reason["reason"] and math.isfinite(reason["weight"]) for reason in reasons)
        for reason in (reason for reason in reasons if reason["feature"] in rows):
            value = rows[reason["feature"]][at]
            assert reason["value"] == (None if value is None else str(value).removesuffix(".0"))
    assert any("unit price" in f"{reason['feature']} {reason['value']}" for reasons in explained for reason in reasons)


def test_importance_finds_the_column_that_matters(lab, algorithm):
    rows = mixed(300, gaps=False).to_pydict()
    rows["y"] = [x > 0 for x in rows["x"]]
    importance = lab.fit(algorithm, rows).importance().to_pydict()
    assert importance["feature"][0] == "x" and sorted(importance["feature"]) == ["colour", "size", "x", "z"]
    assert sum(importance["importance"]) == pytest.approx(1) and min(importance["importance"]) >= 0

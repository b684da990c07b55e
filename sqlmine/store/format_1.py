"""Brings the documents of format 1, which release 0.1 wrote, to format 2. The model's predictions do not change."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from sqlmine.store.documents import Documents
from sqlmine.store.redaction import redacted

Json = dict[str, Any]

# What each field was before it was recorded. The parameters that format 2 adds mean "not applied" when absent:
# a tree's "smoothed", Bayes's "calibration", k-NN's "prior_votes" and a fuzzy rule's "shares".
_FEATURE = {"padded": False, "respelled": [], "missing_share": None, "pooled_share": 0.0, "clamped": False}
_STEP = {"preparing": False, "result_sql": "", "result_name": "", "guards": []}
_OPTIONS: dict[str, Json] = {
    "naive_bayes": {"calibrate": False},
    "boosting": {"sample": False},
    "random_forest": {"sample": False},
    "auto": {"rank_by": "accuracy", "group": None, "time": None},
}
# Format 2's training chooses k from this many rows on, and pools a column with more categories than this.
_ROWS_TO_CHOOSE_K = 200
_UNPOOLED_CATEGORIES = 20


def to_format_2(documents: Documents) -> Documents:
    steps, definition = redacted(documents.steps, documents.definition)
    schema, params, landmarks = definition["schema"], definition["params"], None
    features = [_FEATURE | feature for feature in schema["features"]]
    changed = {
        "schema": schema | {"features": features, "target": _FEATURE | schema["target"]},
        "options": _options(definition),
    }
    if "reliance" in params:
        params = changed["params"] = {"importance" if name == "reliance" else name: own for name, own in params.items()}
    if "landmarks" in params:  # a kernel machine, which `auto` may have chosen
        landmarks = _landmark_table(params["landmarks"], params["alphas"])
        others = {name: value for name, value in params.items() if name != "alphas"}
        changed |= {"params": others | {"landmarks": landmarks.num_rows}, "keeps_rows": True}
    return Documents(definition | changed, [_STEP | step for step in steps], landmarks)


def _options(definition: Json) -> Json:
    """With the defaults that have changed since, so that `validate` judges the method that was trained."""
    algorithm, options = definition["algorithm"], dict(definition["options"])
    for name, value in _OPTIONS.get(algorithm, {}).items():
        options.setdefault(name, value)
    if algorithm == "knn" and definition["rows"] >= _ROWS_TO_CHOOSE_K:
        options["k"] = definition["params"]["k"]
    if any(len(feature["levels"]) > _UNPOOLED_CATEGORIES for feature in definition["schema"]["features"]):
        options.setdefault("min_frequency", 1)
    return options


def _landmark_table(landmarks: list[list[float]], alphas: list[list[float]]) -> pa.Table:
    return pa.table(
        {
            f"{prefix}_{at}": pa.array(list(map(float, column)), pa.float64())
            for prefix, rows in (("axis", landmarks), ("alpha", alphas))
            for at, column in enumerate(zip(*rows, strict=True), 1)
        }
    )

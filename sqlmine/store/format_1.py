"""Brings the documents of format 1, which release 0.1 wrote, to format 2. The model's predictions do not change."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa

from sqlmine.store.documents import Documents
from sqlmine.store.redaction import lists_rows, matching, without_listed_rows

Json = dict[str, Any]

# What each field was before it was recorded. The parameters that format 2 adds mean "not applied" when absent:
# a tree's "smoothed", Bayes's "calibration", k-NN's "prior_votes" and a fuzzy rule's "shares".
_FEATURE = {"padded": False, "respelled": [], "missing_share": None, "pooled_share": 0.0, "clamped": False}
_FEATURE |= {"shape": "scalar", "length": 0, "summary_of": "", "path": [], "held_in": "other"}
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
_SPLIT = "node column_number attribute"
_CUT = f"{_SPLIT} gain *_gini missing_side low high low_* high_* chosen"
_TEST = f"{_SPLIT} test statistic df df_within log_multiplier log_p"
_LOSS = "node held_out n residual_* curvature_* loss"

# Format 1 stored every result. These columns decided something, by the step's title, and only they are kept.
_DECIDING = {
    "Count the rows of each class": "label n weight valid used",
    "Describe each categorical column": "attribute known categories mean_length share_with_spaces",
    "The mean and variance of each numeric column in each class": "attribute label n mean variance",
    "Count the classes in each root": "node n_*",
    "the information gain of each attribute": f"{_SPLIT} entropy_* gain chosen",
    "the gain ratio of each attribute": f"{_SPLIT} gain average_gain split_information gain_ratio chosen",
    "the branches of the winners": f"{_SPLIT} outcome n n_*",
    "the best cut of each attribute, by Gini": _CUT,
    "the winner in each node": _CUT,
    "the rows on each side of the discriminant's cut": _CUT,
    "test each attribute's groups": _TEST,
    "test the numeric attributes": _TEST,
    "test the categorical attributes": _TEST,
    "Send each trial tree's held-out rows to its leaves": "node n_*",
    "Measure the loss so far": _LOSS,
    "Sum the residuals in each leaf": _LOSS,
    "The prior of each class": "label numerator denominator prior",
    "The likelihood of each category in each class": "attribute category label numerator denominator likelihood",
    "Measure how far each categorical column separates the classes": "attribute separation",
    "The loss and its gradient at the present weights": "weight?of slope_*",
    "Sum the loss and its derivatives over the rows' likeness to each landmark": "rows_read last_row",
    "One epoch: backpropagate each batch of rows, and update the weights": "rows_read last_row",
    "Score a whole generation": "individual place n_*",
    "Count the classes that each rule of the fittest list decides": "node n_*",
    "sum each class's membership of each term, within each rule": "within term n_*",
    "Weigh each rule by all the rows": "label rule_number n",
}


def to_format_2(documents: Documents) -> Documents:
    steps, definition = redacted(documents.steps, documents.definition)
    schema, params, landmarks = definition["schema"], definition["params"], None
    features = [_FEATURE | feature for feature in schema["features"]]
    changed = {
        "schema": schema | {"features": features, "composites": [], "target": _FEATURE | schema["target"]},
        "options": _options(definition),
        "profile": None,
    }
    if "reliance" in params:
        params = changed["params"] = {"importance" if name == "reliance" else name: own for name, own in params.items()}
    if "landmarks" in params:  # a kernel machine, which `auto` may have chosen
        landmarks = _landmark_table(params["landmarks"], params["alphas"])
        others = {name: value for name, value in params.items() if name != "alphas"}
        changed |= {"params": others | {"landmarks": landmarks.num_rows}, "keeps_rows": True}
    return Documents(definition | changed, [_STEP | step for step in steps], landmarks)


def redacted(steps: list[Json], definition: Json) -> tuple[list[Json], Json]:
    """The steps and the definition, without what should not have been stored.

    Its notes and notices need no change: they quote only the classes, and the features' cuts and categories.
    """
    listed = lists_rows(definition.get("source"))

    def reduced(step: Json) -> Json:
        title, result = step["title"], step["result"] or {}
        patterns = _DECIDING.get(re.sub(r"^\w+ \d+: ", "", title), "").split()
        return step | {
            "sql": without_listed_rows(title, step["sql"]) if listed else step["sql"],
            "result": {column: result[column] for column in matching(result, patterns)} or None,
        }

    return list(map(reduced, steps)), definition | ({"source": None} if listed else {})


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

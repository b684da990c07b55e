"""Whatever the table, a model gives each row one answer, the same in every way of scoring."""

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
COLUMNS = {
    pa.float64(): st.floats(-1e9, 1e9, width=32) | st.sampled_from([float("nan"), float("inf"), 1e-30]),
    pa.int64(): st.integers(-(2**62), 2**62),
    pa.string(): TEXT,
    pa.bool_(): st.booleans(),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 14))
    classes = draw(st.lists(TEXT, min_size=2, max_size=min(rows, 3), unique=True))
    columns = {"y": [classes[at % len(classes)] for at in range(rows)]}
    for at, kind in enumerate(draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3))):
        columns[f"c{at}"] = pa.array(draw(st.lists(COLUMNS[kind] | st.none(), min_size=rows, max_size=rows)), kind)
    return pa.table(columns)


@settings(max_examples=6)
@given(rows=tables())
def test_any_table_gives_one_answer_per_row(lab, algorithm, rows):
    model = lab.fit(algorithm, rows)
    labels, shares = lab.score(model, rows)
    assert set(model.classes) == set(rows["y"].to_pylist())
    for label, row in zip(labels, shares, strict=True):
        assert row[label] >= max(row.values()) - 1e-9

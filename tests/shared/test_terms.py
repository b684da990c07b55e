"""Words and members of sets: the same on every engine."""

import math

import pytest

from sqlmine.features import terms
from sqlmine.features.schema import Feature, Shape
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import With, render, select

TEXT = Feature("x", Kind.TEXT, numeric=False, alias="x", shape=Shape.WORDS)
WORDS = {
    "Win £100, NOW_or never!": ["win", "100", "now", "or", "never"],
    "Ça cafe\u0301 İZMİR Straße": ["ça", "cafe\u0301", "izmir", "straße"],
    "ΟΔΟΣ—Жизнь": ["οδοσ", "жизнь"],
    "हिन्दी भाषा। نعم، 한국어": ["हिन्दी", "भाषा", "نعم", "한국어"],
    "猫が好き。abc𠮷😀": ["猫", "が", "好", "き", "abc", "𠮷", "😀"],
    " ... ": [],
}


def selected(lab, rows, first, values):
    table = q.table(lab.table(rows | {"seq": list(range(len(rows["x"])))}))
    listed = select([q.named(first, "terms_x"), q.internal("seq")], table)
    query = With([("listed", "", listed)], select([q.internal("seq"), *values], q.table("listed")))
    return lab.db.sql(render(query, lab.db._engine.dialect)).sort_by("seq").to_pydict()


def test_words_in_any_script(lab):
    joined = q.named(q.idiom("listed", terms.terms_of(TEXT)), "found")
    found = selected(lab, {"x": list(WORDS)}, terms.tokens(TEXT, q.col("x")), [joined])["found"]
    assert [text or "" for text in found] == [", ".join(words) for words in WORDS.values()]


@pytest.mark.parametrize("others", [0, 100])
def test_sums_over_a_vocabulary(lab, others):
    known = ["a", "NULL", "", ' "{=,\\', "é😀", *(f"w{at}" for at in range(others))]
    weights = [1.0, 2.0, 4.0, 8.0, 16.0, *[0.5] * others]
    codes = terms.codes(known, terms.terms_of(TEXT))
    strongest = q.substitute(
        terms.strongest_terms(TEXT, lambda code: q.lookup(weights, code), q.double(1)), {"codes_x": codes}
    )
    values = {"total": terms.weight_sum(weights, codes), "norm": terms.l2_norm(weights, codes), "best": strongest}
    rows = {"x": [["a", "NULL", "a", "A"], known[2:5], ["unknown"], [], None]}
    found = selected(lab, rows, q.col("x"), [q.named(value, name) for name, value in values.items()])
    assert found["total"] == [4, 28, 0, 0, 0]
    assert found["norm"] == pytest.approx([math.sqrt(8), math.sqrt(336), None, None, None])
    assert found["best"] == ["NULL, a", 'é😀,  "{=,\\, ', None, None, None]

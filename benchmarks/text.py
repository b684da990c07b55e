"""Learning from a column of short texts."""

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

ROWS, TEST_ROWS, WORDS = 200_000, 20_000, 100_000


def make_tables(connection):
    """`texts` and `texts_test`, of about 15 made-up words each. As in a language, few are common and most are rare."""
    random, rows = np.random.default_rng(0), ROWS + TEST_ROWS
    letters = random.integers(ord("a"), ord("z") + 1, (WORDS, 10), dtype=np.uint8)
    lengths = 2 + random.binomial(8, np.log(np.arange(1, WORDS + 1)) / np.log(WORDS) * 0.7)
    words = np.array([own[:length].tobytes().decode() for own, length in zip(letters, lengths, strict=True)], object)
    labels, texts = random.random(rows) < 0.3, np.empty(rows, object)
    for label in (False, True):
        shares = random.lognormal(sigma=0.5, size=WORDS) / np.arange(1, WORDS + 1) ** 1.1
        ends = random.integers(3, 28, (labels == label).sum()).cumsum()
        drawn = random.choice(words, ends[-1], p=shares / shares.sum())
        texts[labels == label] = [" ".join(own).capitalize() + "." for own in np.split(drawn, ends[:-1])]
    table = pa.table({"message": texts, "label": labels})
    for name, part in {"texts": table[:ROWS], "texts_test": table[ROWS:]}.items():
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.from_arrow(part).create(name)


def export(bench, table):
    rows = bench.fetch(f"SELECT message, label FROM {table}")
    return rows["message"].to_pylist(), rows["label"].to_numpy()


def text_bayes(bench):
    make_tables(bench.connection)
    options, peer = {"algorithm": "naive_bayes", "text": ["message"]}, make_pipeline(CountVectorizer(), MultinomialNB())
    return bench.column_duel("naive Bayes", options, peer, "texts", export)


BENCHMARKS = [text_bayes]

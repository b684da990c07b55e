"""A table with every kind of feature."""

import numpy as np
import pyarrow as pa

EVERY_KIND = {"text": ["note"], "include": ["tags", "point", "account"]}


def nested(rows=150, classes=2, seed=0):
    """A number, words, a set, a vector and a struct, each with gaps. All but the number say something of the label."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)

    def hint(label):
        return label if random.random() < 0.7 else random.integers(classes)

    def column(value_of):
        return [None if random.random() < 0.05 else value_of(label) for label in labels]

    def note(label):
        words = [*random.choice(["the", "Café", "a", "is", "of", "it's", "猫", "so", "2"], 4), f"Sign{hint(label)}"]
        return " ".join(random.permutation(words)) + "!"

    return pa.table(
        {
            "x": column(lambda _: round(random.normal(), 3)),
            "note": column(note),
            "tags": column(
                lambda label: [f"tag {hint(label)}", *random.choice(["new", "o'clock", "New", *"abcdef"], 2)]
            ),
            "point": column(lambda label: (random.normal(size=4) + 2 * np.eye(4)[label % 4]).round(3).tolist()),
            "account": column(lambda label: {"plan": f"plan {hint(label)}", "seats": int(random.integers(9))}),
            "y": [f"class {label:02}" for label in labels],
        }
    )

"""Many trees do better than one: grown apart and averaged, or grown in turn on what is still wrong."""

from tables import connect, show

db = connect()
entries = ["cart", ("random_forest", {"trees": 20}), ("boosting", {"trees": 20, "learning_rate": 0.3})]
show("A penguin's sex", db.compare("penguins", target="sex", algorithms=entries, method="holdout"))
show(
    "What the forest relies on",
    db.train("forest", "penguins", target="sex", algorithm="random_forest", trees=20).importance(),
)

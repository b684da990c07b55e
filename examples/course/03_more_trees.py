"""Four ways to choose a split: gain ratio, Gini, chi-square with merging, and tests with a discriminant."""

from tables import connect, show

db = connect()
for algorithm in ("c45", "cart", "chaid", "quest"):
    show(algorithm, db.train(algorithm, "penguins", target="species", algorithm=algorithm, max_depth=2))

c45 = db.train("c45", "penguins", target="species", algorithm="c45")
show("C4.5 can shorten its rules", "\n".join(c45.rules(simplify=True)))
query = "SELECT unnest(sqlmine_explain('c45', p), recursive := true) FROM (FROM penguins LIMIT 1) p"
show("The path of one penguin", db.sql(query))

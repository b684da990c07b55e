"""Classification has two steps: build a model from labelled rows, then use it on new ones."""

from tables import connect, show

db = connect()
show("The labelled rows", db.sql("FROM tenure"))

db.sql("CREATE MODEL tenure OPTIONS (target='tenured', algorithm='id3') AS SELECT * FROM tenure")
show("Step 1: the model, as rules", "\n".join(db.model("tenure").rules()))
show(
    "Step 2: a professor of four years",
    db.sql("SELECT sqlmine_predict('tenure', {rank: 'Professor', years: 4}) AS tenured"),
)

cart = db.train("cart", "tenure", target="tenured", prune=False, min_samples_leaf=1)
show("Another method finds the same pattern", cart)

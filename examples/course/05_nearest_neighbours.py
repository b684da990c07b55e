"""k-NN learns nothing but the rows. The k nearest to a new row vote."""

from tables import connect, show

ROW = {"internal": 3, "external": 7}

db = connect()
model = db.train("students", "students", target="result", algorithm="knn", k=3, scale=False)
show(f"The neighbours of {ROW}", db.sql(f"SELECT unnest(sqlmine_explain('students', {ROW}), recursive := true)"))
show("Their vote", model.predict("SELECT 3 AS internal, 7 AS external"))
model.lesson("neighbours.html", row=ROW)
model.lesson("neighbours_exercise.html", row=ROW, exercise=True)

ranking = db.compare("penguins", target="species", algorithms=[("knn", {"scale": [True, False]})], method="loo")
show("Unscaled, grams drown out millimetres", ranking)

"""A spam filter. Multinomial naive Bayes counts the words of each class, and multiplies a likelihood for each word."""

from tables import connect, show

ROW = {"message": "Free prize! Call me now, it is free"}

db = connect()
model = db.train("filter", "messages", target="kind", algorithm="naive_bayes", text=["message"])
show("The words that stand in three messages or more", model)
show(f"The probabilities for {ROW}", db.sql(f"SELECT sqlmine_proba('filter', {ROW}) AS p"))
show("The words that decided", db.sql(f"SELECT UNNEST(sqlmine_explain('filter', {ROW}), recursive := true)"))
model.lesson("spam.html", row=ROW)

innocent = {"message": "Are you free for lunch tomorrow?"}
show('"Free" alone does not make spam', db.sql(f"SELECT sqlmine_proba('filter', {innocent}) AS p"))

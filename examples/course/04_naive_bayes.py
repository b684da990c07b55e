"""Naive Bayes multiplies the prior of a class by the likelihood of each value in it."""

from tables import connect, results, show

ROW = {"age": "<=30", "income": "medium", "student": "yes", "credit_rating": "fair"}

db = connect()
model = db.train("plain", "buys_computer", target="buys_computer", algorithm="naive_bayes", smoothing=0)
show("Priors", results(model, "prior")[0])
show("Likelihoods", results(model, "likelihood")[0])
show(f"The probabilities for {ROW}", db.sql(f"SELECT sqlmine_proba('plain', {ROW}) AS p"))
model.lesson("bayes.html", row=ROW)
model.lesson("bayes_exercise.html", row=ROW, exercise=True)

db.train("smooth", "buys_computer", target="buys_computer", algorithm="naive_bayes")
unlucky = ROW | {"age": "31..40"}
query = f"SELECT sqlmine_proba('plain', {unlucky}) AS plain, sqlmine_proba('smooth', {unlucky}) AS smoothed"
show("One count of zero rules a class out, unless it is smoothed", db.sql(query))

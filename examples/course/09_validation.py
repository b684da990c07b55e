"""A model must be judged on rows that it has not seen."""

from tables import connect, show

db = connect()
task = {"target": "sex", "algorithm": "knn", "k": 1}
show("On its own rows, 1-NN is perfect", db.train("sex", "penguins", **task).evaluate("penguins"))

for name, splitting in {
    "Holdout": {"method": "holdout", "test_size": 1 / 3},
    "Two-fold cross-validation": {"folds": 2},
    "Ten-fold cross-validation": {"folds": 10},
    "Leave-one-out": {"method": "loo"},
    "The bootstrap": {"method": "bootstrap", "repeats": 10},
}.items():
    report = db.validate("penguins", **task, **splitting)
    print(f"{name}: {report.accuracy:.1%} of {report.rows:,} predictions")
print(f"The .632 estimate adds in the model's own rows: {report.accuracy_632:.1%}")

# On fourteen rows, the split and every metric can be followed by hand.
for name, splitting in {
    "holdout": {"method": "holdout"},
    "kfold": {"folds": 3},
    "loo": {"method": "loo"},
    "bootstrap": {"method": "bootstrap", "repeats": 5},
}.items():
    report = db.validate("tennis", target="PlayTennis", algorithm="id3", **splitting)
    report.lesson(f"{name}.html")
    if name == "kfold":
        report.lesson("kfold_exercise.html", exercise=True)

show("Is one method really better?", db.compare("penguins", target="sex", algorithms=["naive_bayes", "knn", "id3"]))

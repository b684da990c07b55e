"""A straight boundary cannot separate XOR. A kernel or a hidden layer can bend it."""

from tables import connect, show

db = connect()
db.sql("CREATE TABLE corners AS SELECT a, b, a * b > 0 AS same FROM range(-9, 10, 2) s(a), range(-9, 10, 2) t(b)")
entries = ["logistic", ("svm", {"kernel": ["linear", "rbf"]}), ("neural_net", {"hidden": (8,)})]
show("XOR", db.compare("corners", target="same", algorithms=entries, folds=3))
show("A linear model can be read, though", db.train("sex", "penguins", target="sex", algorithm="logistic"))

"""The algorithms. A new one needs its file, its SQL and a line here."""

from importlib import import_module

from sqlmine.algorithms.base import Classifier
from sqlmine.errors import SqlmineError, did_you_mean

REGISTRY = {
    "id3": "trees.id3.ID3",
    "c45": "trees.c45.C45",
    "cart": "trees.cart.CART",
    "chaid": "trees.chaid.CHAID",
    "quest": "trees.quest.QUEST",
    "naive_bayes": "bayes.naive_bayes.NaiveBayes",
    "knn": "knn.classifier.KNN",
    "logistic": "linear.logistic.Logistic",
    "svm": "kernel.svm.SVM",
    "neural_net": "neural.neural_net.NeuralNet",
    "genetic": "rules.genetic.Genetic",
    "fuzzy": "rules.fuzzy.Fuzzy",
    "random_forest": "ensembles.forest.RandomForest",
    "boosting": "ensembles.boosting.Boosting",
    "auto": ".evaluation.auto.Auto",
}


def classifier_named(name: str) -> Classifier:
    if not isinstance(name, str) or name not in REGISTRY:
        raise SqlmineError(f'There is no algorithm "{name}".{did_you_mean(str(name), REGISTRY)}')
    module, _, class_name = REGISTRY[name].rpartition(".")
    classifier: Classifier = getattr(import_module(f".{module}", __name__), class_name)()
    return classifier

"""Spark with two executor processes, beside MLlib, whose times include indexing and assembling the columns."""

import tempfile

from harness import QUICK, Line, timed
from tables import CATEGORIES, NUMBERS

import sqlmine
from tests.support.servers import spark_session


def spark(bench):
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/train.parquet"
        bench.connection.execute(f"COPY million TO '{file}'")
        with spark_session(folder, "local-cluster[2,1,3072]", **{"spark.executor.memory": "3g"}) as session:
            session.read.parquet(file).createTempView("train")
            for name in reversed(QUICK):
                yield from _duel(session, name)


def _pipeline(name):
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier, NaiveBayes
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    texts = [*CATEGORIES, "label"]
    codes = [f"{text}_code" for text in texts]
    learners = {
        "cart": DecisionTreeClassifier(labelCol="label_code", maxDepth=8, maxBins=64),
        "naive_bayes": NaiveBayes(labelCol="label_code", modelType="gaussian"),
    }
    assembler = VectorAssembler(inputCols=NUMBERS + codes[:-1], outputCol="features")
    return Pipeline(stages=[StringIndexer(inputCols=texts, outputCols=codes), assembler, learners[name]])


def _warm(work):
    """The first run pays for compiling code in the JVM, on either side, so the second counts."""
    first, _ = timed(work, 1)
    return *timed(work, 1), first


def _duel(session, name):
    db, rows = sqlmine.connect(session), session.table("train")
    ours, model, our_first = _warm(lambda: db.train(name, "train", target="label", algorithm=name, **QUICK[name]))
    theirs, peer, their_first = _warm(lambda: _pipeline(name).fit(rows))
    fetched = max(step.rows or 0 for step in model.steps if not step.sql.startswith("CREATE"))
    remark = f"first runs {our_first:.0f} s and {their_first:.0f} s; at most {fetched:,} rows fetched by a step"
    yield Line(f"Train `{name}` on Spark", "million", ours, "MLlib", theirs, remark=remark)
    ours, *_ = _warm(lambda: db.sql(f"SELECT count_if(sqlmine_predict('{name}', t) = 'yes') FROM train t"))
    theirs, *_ = _warm(lambda: peer.transform(rows).where("prediction = 1").count())
    yield Line(f"Score `{name}` on Spark", "million", ours, "MLlib", theirs)


BENCHMARKS = (spark,)

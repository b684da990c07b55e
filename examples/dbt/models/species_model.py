import sqlmine


def model(dbt, session):
    """Trains a new version on the years before 2009. The dbt model itself is the list of versions."""
    db = sqlmine.connect(session)
    db.train("species", dbt.ref("penguins").filter("year < 2009"), target="species", exclude=["year"])
    return db.models()

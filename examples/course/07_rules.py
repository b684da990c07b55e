"""Two more ways to rules: evolve them, or let their conditions hold by degrees."""

from tables import connect, show

db = connect()
evolved = db.train("evolved", "penguins", target="species", algorithm="genetic")
show("Genetic rules", evolved)
show("Fitness in the first generations", evolved.history.slice(0, 5))

terms = {"body_mass_g": {"light": (0, 3500), "heavy": 5500}}
features = ["body_mass_g", "bill_length_mm"]
show("Fuzzy rules", db.train("fuzzy", "penguins", target="species", algorithm="fuzzy", features=features, terms=terms))
query = """SELECT body_mass_g, sqlmine_proba('fuzzy', p)['Gentoo'] AS gentoo
           FROM (SELECT 46 AS bill_length_mm, unnest(range(3500, 6000, 500)) AS body_mass_g) p"""
show("Membership of a class is graded too", db.sql(query))

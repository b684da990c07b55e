"""Two more ways to rules: evolve them, or let their conditions hold by degrees."""

from tables import connect, show

db = connect()
evolved = db.train("evolved", "penguins", target="species", algorithm="genetic")
show("Genetic rules", evolved)
show("Fitness in the first generations", evolved.history.slice(0, 5))

terms = {"years": {"few": (0, 3), "many": 7}}
show("Fuzzy rules", db.train("fuzzy", "tenure", target="tenured", algorithm="fuzzy", terms=terms))
query = """SELECT years, sqlmine_proba('fuzzy', p)['yes'] AS tenured
           FROM (SELECT 'Assistant Prof' AS rank, unnest([3, 4, 5, 6, 7]) AS years) p"""
show("Membership of a class is graded too", db.sql(query))

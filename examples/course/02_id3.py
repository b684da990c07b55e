"""ID3 asks first the question whose answer says most about the class."""

from tables import connect, results, show

db = connect()
tennis = db.train("tennis", "tennis", target="PlayTennis", algorithm="id3")
for depth, gains in enumerate(results(tennis, "information gain")):
    show(f"Play tennis? The gains at depth {depth}", gains.select(["node", "attribute", "gain", "chosen"]))
for rule in tennis.rules():
    days = db.sql(f"SELECT Day FROM tennis WHERE {rule.sql}")[0].to_pylist()
    print(rule, *days)
tennis.lesson("tennis.html")
tennis.lesson("tennis_exercise.html", exercise=True)

print("\n## Any first question gives a tree. Here the highest gain gives the smallest\n")
for column in ("Outlook", "Humidity", "Wind", "Temperature"):
    tree = db.train("other", "tennis", target="PlayTennis", algorithm="id3", first_split=column)
    print(f"Asking first about {column} takes {len(tree.rules())} rules.")

show("Who buys a computer?", db.train("buys", "buys_computer", target="buys_computer", algorithm="id3"))

weekend = db.train("weekend", "weekend", target="decision", algorithm="id3")
show("Four classes: the gains at the root", results(weekend, "information gain")[0].select(["attribute", "gain"]))
show("An unpruned tree knows its own rows", db.sql("SELECT rows, accuracy FROM sqlmine_evaluate('weekend', weekend)"))

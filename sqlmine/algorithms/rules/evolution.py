"""Evolves rule lists. Python breeds them, and one query scores each generation."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.options import Options
from sqlmine.algorithms.rules.genes import Genes
from sqlmine.algorithms.trees.counting import class_sums
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import bind

# A rule is the genes that must all hold. The first rule that a row passes decides it.
Genome = tuple[tuple[int, ...], ...]

_BITS = 60
_ELITE = 2
_TOURNAMENT = 4
_LONGEST_RULE = 6
_CROSSOVER = 0.6
_PATIENCE = 15


@dataclass(frozen=True)
class Individual:
    genome: Genome
    counts: Vector  # the class counts of the rows that each rule decides, and last of those that pass none
    fitness: float


class Evolution:
    def __init__(self, data: TrainingSet, rows: exp.Table, genes: Genes, options: Options) -> None:
        self._data, self._genes, self._options = data, genes, options
        self._random = random.Random(data.seed)
        self._words = [q.internal(f"passes_{word}") for word in range(0, (len(genes.conditions) - 1) // _BITS + 1)]
        self._rows = self._marked(rows)
        # The fitness of a rule list, in rows, that a condition must be worth.
        self._price = options["penalty"] * max(1.0, data.work.count(rows) / 4_000) / data.work.count(rows)
        self._typical = [list(accumulate(np.maximum(lifts, 0) ** 3 + 1e-4)) for lifts in genes.lifts.T]
        self._scored: dict[Genome, Individual] = {}
        self.history: dict[str, list[float]] = {"best_fitness": [], "mean_fitness": []}

    def _marked(self, rows: exp.Table) -> exp.Table:
        bits = [
            q.when(condition.test(condition.feature.stored), q.cast(q.integer(1 << at % _BITS), "BIGINT"), q.integer(0))
            for at, condition in enumerate(self._genes.conditions)
        ]
        words = [q.named(q.add(*bits[at * _BITS : (at + 1) * _BITS]), word) for at, word in enumerate(self._words)]
        query = bind(
            "rules/genetic/marks", marks=words, words=self._words, weight=self._data.weight, label=LABEL, rows=rows
        )
        return self._data.work.table("marked", "Mark the conditions that each row passes", query)

    def run(self) -> tuple[Genome, bool]:
        """The fittest rule list, and whether the fitness had stopped rising."""
        size, classes = self._options["population"], range(len(self._data.schema.classes))
        founders = [(self._new_rule(self._random.choice(classes)),) for _ in range(size - 1)]
        population, best = self._evaluated([(), *founders]), self.history["best_fitness"]
        for generation in range(self._options["generations"]):
            if generation:
                with self._data.work.unrecorded():
                    children = [self._child(population) for _ in range(size - _ELITE)]
                    population = self._evaluated([*(parent.genome for parent in population[:_ELITE]), *children])
            best.append(population[0].fitness)
            self.history["mean_fitness"].append(fmean(individual.fitness for individual in population))
            if len(best) > _PATIENCE and best[-1] - best[-1 - _PATIENCE] < 1e-3:
                return population[0].genome, True
        return population[0].genome, best[-1] - best[max(-len(best), -_PATIENCE)] < 5e-3 and len(best) > 1

    def _evaluated(self, genomes: Sequence[Genome]) -> list[Individual]:
        """The fittest first."""
        if new := [genome for genome in dict.fromkeys(genomes) if genome not in self._scored]:
            for genome, counts in zip(new, self._counts(new), strict=True):
                # A rule that decides no row is dropped.
                used = counts.sum(axis=1) > 0
                kept = tuple(rule for rule, decides in zip(genome, used, strict=False) if decides)
                purity = float(((counts[used] ** 2).sum(axis=1) / counts[used].sum(axis=1)).sum() / counts.sum())
                used[-1] = True
                self._scored[genome] = Individual(
                    kept, counts[used], round(purity - self._price * sum(map(len, kept)), 10)
                )
        return sorted((self._scored[genome] for genome in genomes), key=lambda individual: -individual.fitness)

    def _counts(self, genomes: Sequence[Genome]) -> list[Vector]:
        listed = [(at, place, rule) for at, genome in enumerate(genomes) for place, rule in enumerate([*genome, ()])]
        numbers = {rule: number for number, rule in enumerate(dict.fromkeys(rule for *_, rule in listed))}
        masks = []
        for rule, number in numbers.items():
            words: dict[int, int] = defaultdict(int)
            for gene in rule:
                words[gene // _BITS] |= 1 << gene % _BITS
            masks.append((number, *(words[word] for word in range(len(self._words)))))
        needs = [q.internal(word.name.replace("passes", "needs")) for word in self._words]
        query = bind(
            "rules/genetic/generation",
            rules=q.rows({"rule_number": "INTEGER"} | {need.name: "BIGINT" for need in needs}, masks),
            lists=q.rows(
                dict.fromkeys(["individual", "place", "rule_number"], "INTEGER"),
                [(at, place, numbers[rule]) for at, place, rule in listed],
            ),
            marked=self._rows,
            passes_all=q.all_of(
                *(q.eq(q.idiom("both_bits", word, need), need) for word, need in zip(self._words, needs, strict=True))
            ),
            class_counts=class_sums(self._data.schema),
        )
        table = self._data.work.fetch_table("Score a whole generation", query)
        found = np.column_stack([table[name].to_numpy() for name in self._data.schema.per_class("n")])
        counts = [np.zeros((len(genome) + 1, found.shape[1])) for genome in genomes]
        for at, place, row in zip(table["individual"].to_pylist(), table["place"].to_pylist(), found, strict=True):
            counts[at][place] = row
        return counts

    def _selected(self, population: Sequence[Individual]) -> Individual:
        return population[min(self._random.randrange(len(population)) for _ in range(_TOURNAMENT))]

    def _child(self, population: Sequence[Individual]) -> Genome:
        parent = self._selected(population)
        rules = list(parent.genome)
        crossed = self._random.random() < _CROSSOVER
        if crossed:
            self._cross(rules, self._selected(population).genome)
        if tuple(rules) == parent.genome:
            self._mutate(rules, parent.counts)
        return tuple(dict.fromkeys(tuple(sorted(set(rule))) for rule in rules if rule))[: self._options["max_rules"]]

    def _cross(self, rules: list[tuple[int, ...]], other: Genome) -> None:
        """Takes some of the rules that only the other parent has, each at its place there."""
        for place, rule in enumerate(other):
            if rule not in rules and self._random.random() < 0.6:
                rules.insert(place, rule)

    def _gene(self, label: int) -> int:
        """A random condition, more often one that is typical of the class."""
        return self._random.choices(range(len(self._genes.conditions)), cum_weights=self._typical[label])[0]

    def _telling_gene(self, label: int, against: int) -> int:
        """The best of a few random conditions at telling one class from another."""
        lifts = self._genes.lifts
        drawn = [self._gene(label) for _ in range(self._random.choice((1, 3, 8)))]
        return max(drawn, key=lambda gene: lifts[gene, label] - lifts[gene, against])

    def _new_rule(self, label: int) -> tuple[int, ...]:
        return tuple(sorted({self._gene(label) for _ in range(self._random.choice((1, 1, 2, 3)))}))

    def _mutate(self, rules: list[tuple[int, ...]], counts: Vector) -> None:
        """Changes the list, most often where it makes its mistakes."""
        chance, majorities = self._random.random(), counts.argmax(axis=1)
        mistakes = np.round(counts, 6)
        mistakes[np.arange(len(counts)), majorities] = 0
        place, label = divmod(
            self._random.choices(range(mistakes.size), (mistakes.ravel() + 1e-3).tolist())[0], counts.shape[1]
        )
        majority, inside = int(majorities[place]), rules[place] if place < len(rules) else ()
        at = self._random.randrange(len(rules)) if rules else 0
        if chance < 0.5 or not rules:  # an exception to that rule, just before it
            wanted, unwanted = self._random.sample((label, majority), 2)
            genes = [self._telling_gene(wanted, unwanted) for _ in range(self._random.choice((1, 1, 2, 2, 3)))]
            rules.insert(place, (*genes, *(inside if chance < 0.25 else ()))[:_LONGEST_RULE])
        elif chance < 0.68 and inside:
            rules[place] = (self._telling_gene(majority, label), *inside)[:_LONGEST_RULE]
        elif chance < 0.74:
            del rules[at]
        elif chance < 0.8:
            rules.insert(self._random.randrange(len(rules)), rules.pop(at))
        else:  # a condition goes, or gives way to its neighbour or to a random one
            gone, *rest = self._random.sample(rules[at], len(rules[at]))
            near = (gone + self._random.choice((-2, -1, 1, 2))) % len(self._genes.conditions)
            rules[at] = (*rest, *self._random.choice([(), (near,), (near,), (self._gene(int(majorities[at])),)]))

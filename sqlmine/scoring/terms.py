"""The stages that turn a row's words and sets into codes. features/terms.py says how to use them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlmine.features.schema import Feature
from sqlmine.features.terms import codes, codes_of, terms_of, tokens
from sqlmine.scoring.plan import Stage


def coding_stages(vocabularies: Mapping[Feature, Sequence[str]]) -> list[Stage]:
    terms = {terms_of(feature).name: tokens(feature, feature.input) for feature in vocabularies}
    coded = {codes_of(feature).name: codes(known, terms_of(feature)) for feature, known in vocabularies.items()}
    stages = [
        Stage("split", "The words of each text, and the members of each set.", terms),
        Stage("term_codes", "Each term's place in the vocabulary, or 0.", coded),
    ]
    return stages if vocabularies else []

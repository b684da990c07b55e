"""The kinds of feature. Each says which columns it takes, and how they are profiled and read for training."""

from sqlmine.features.kinds.base import FeatureKind
from sqlmine.features.kinds.categories import Categories
from sqlmine.features.kinds.numbers import Numbers
from sqlmine.features.kinds.sets import Sets
from sqlmine.features.kinds.vectors import Vectors
from sqlmine.features.kinds.words import Words

# A column belongs to the first that takes it.
KINDS: tuple[FeatureKind, ...] = (Words(), Sets(), Vectors(), Numbers(), Categories())

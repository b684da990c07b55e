"""Sizes past which sqlmine refuses to work. docs/reference.md lists them."""

MAX_CLASSES = 500
MAX_CATEGORIES = 200_000
MAX_FEATURES = 1_500
MAX_VOCABULARY = 20_000
MAX_DEPTH = 100
MAX_NODES = 50_000
MAX_TREES = 2_000
MAX_TERMS = 100_000
MAX_CONSTANTS = 5_000_000
MAX_GROUPS = 1_000
MAX_SEARCHING_GROUPS = 50  # whose models score by a query, as k-NN does
MAX_GROUPED_BYTES = 10_000_000
MAX_FOLDS = 5_000
MAX_CANDIDATES = 200
MAX_MODEL_FILE_BYTES = 2_000_000_000
# Methods that square values need room below the largest double.
MAX_MAGNITUDE = 1e100
MAX_VECTOR_LENGTH = 4_096
# Of one struct or JSON column.
MAX_FIELDS = 200
MAX_FIELD_DEPTH = 4

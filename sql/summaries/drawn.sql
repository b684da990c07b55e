-- Whether a row is in the sample. The first digit of its hash has chosen its fold.
SUBSTR($draw, 2, 8) < $below

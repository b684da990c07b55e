"""What a word is. The engines' own classes of letters differ, so ranges of Unicode are spelled out."""

from __future__ import annotations

import re

# A run of these is a word: digits, and the letters and combining marks of the scripts that use spaces.
_JOINED = (
    "c0-d6 d8-f6 f8-37d 386-386 388-559 560-588 591-5bd 5bf-5f2 610-61a 620-669 66e-6d3 6d5-963 966-dff f18-fbc "
    "10a0-135f 1369-166c 1681-177f 180b-1fff 2c00-2dff a500-d7ff fb00-fdfb fe70-fefc "
    "ff10-ff19 ff21-ff3a ff41-ff5a 10000-1efff"
)
# Each of these is a word: Thai, Lao, Burmese, Khmer, kana, Yi and Han have no spaces, and nor have emoji.
_SINGLE = "e01-eff 1000-109f 1780-17d3 2600-27bf 3041-30ff 3400-a4cf f900-faff ff66-ff9f 1f300-1faff 20000-3ffff"
# The operands of a TRANSLATE. Java and ICU have rules of their own for the lower case of these two letters.
PLAIN_CASE = "'\u03a3\u0130', '\u03c3i'"


def word_pattern(short: str, long: str) -> str:
    """For text in lower case. `short` formats an escape for a character below 65,536, and `long` for the others."""

    def escaped(found: re.Match[str]) -> str:
        return (short if (point := int(found[0], 16)) < 2**16 else long).format(point)

    joined, single = (re.sub("[0-9a-f]+", escaped, ranges).replace(" ", "") for ranges in (_JOINED, _SINGLE))
    return f"[0-9a-z{joined}]+|[{single}]"

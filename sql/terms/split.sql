-- Each row's terms, as a list: the words of a text, or the members of a set.
-- A word is a run of letters and digits, which the pattern lists for every script.
SELECT $terms AS terms, $keys
FROM $rows

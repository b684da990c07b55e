-- Each row's terms, as a list: the words of a text, or the members of a set.
SELECT $terms AS terms, $keys
FROM $rows

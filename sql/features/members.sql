-- Each key of the JSON objects, with the forms that its values take. A row with no name counts what is no object.
WITH documents AS (
  SELECT $document AS document FROM $rows
),
members AS (
  SELECT $members FROM documents WHERE $is_object
)
SELECT name, form, COUNT(*) AS n, '' AS example
FROM (SELECT name, $form AS form FROM (SELECT $name AS name, $written AS written FROM members) AS texts) AS forms
GROUP BY name, form
UNION ALL
SELECT NULL, 0, COUNT(*), MIN($text)
FROM documents
WHERE NOT $is_object AND TRIM($text) <> 'null'
HAVING COUNT(*) > 0

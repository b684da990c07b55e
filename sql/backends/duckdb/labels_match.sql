-- TRUE, or an error that quotes both sets of labels.
WITH sqlmine_labels AS (
  SELECT DISTINCT actual, classes FROM $labelled WHERE actual IS NOT NULL
), sqlmine_classes AS (
  SELECT DISTINCT UNNEST(classes) AS label FROM sqlmine_labels
)
SELECT CASE
  WHEN mismatch THEN ERROR(
    'sqlmine: the labels do not match. These rows have '
    || (SELECT ARRAY_TO_STRING(LIST('''' || actual || '''' ORDER BY actual ASC)[:$shown], ', ') FROM sqlmine_labels)
    || ', and the model has '
    || (SELECT ARRAY_TO_STRING(LIST('''' || label || '''' ORDER BY label ASC)[:$shown], ', ') FROM sqlmine_classes)
    || '. Spell them as in training.'
  )
  ELSE TRUE
END
FROM (
  $mismatch
) AS checked

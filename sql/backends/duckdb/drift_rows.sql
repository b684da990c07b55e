-- Each row as a struct, with its probabilities. The call also refuses a value that the model cannot read.
-- Sorting packs the sample into full batches, which are scored three times faster.
SELECT sqlmine_given AS sqlmine_row, MAP_VALUES(sqlmine_proba(sqlmine_model, sqlmine_given)) AS sqlmine_shares
FROM (
  $sample
  ORDER BY sqlmine_place ASC
) AS sqlmine_given

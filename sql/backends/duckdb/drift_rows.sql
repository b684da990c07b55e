-- Each row as a struct, with its probabilities. The call also refuses a value that the model cannot read.
SELECT sqlmine_given AS sqlmine_row, MAP_VALUES(sqlmine_proba(sqlmine_model, sqlmine_given)) AS sqlmine_shares
FROM (
  $sample
) AS sqlmine_given

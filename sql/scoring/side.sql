-- Which class a feature speaks for. Its weight is for the predicted class, and against the runner-up.
CASE
  WHEN $weight > 0 THEN CONCAT('for ', $winner, ' against ', $loser)
  WHEN $weight < 0 THEN CONCAT('for ', $loser, ' against ', $winner)
  ELSE 'makes no difference'
END

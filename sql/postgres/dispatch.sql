-- Only the branch that is taken gets planned, so each model sees only its own kind of row.
BEGIN
  $branches
  RAISE 'sqlmine: there is no model named %', model;
END

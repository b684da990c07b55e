-- The id of the version that the caller's snapshot knows by this name. Functions are always found in their
-- newest form, even in the middle of a query, but a table is read as it was. So the choice is made by a table.
DECLARE
  chosen TEXT;
BEGIN
  IF STRPOS(model COLLATE "C", '@') = 0 THEN
    SELECT id INTO chosen FROM $versions WHERE name COLLATE "C" = model AND active;
  ELSE
    SELECT id INTO chosen FROM $versions
    WHERE (name || '@' || CAST(version AS TEXT)) COLLATE "C" = model AND algorithm IS NOT NULL;
  END IF;
  IF chosen IS NULL THEN
    RAISE 'sqlmine: there is no model named %', model;
  END IF;
  RETURN chosen;
END

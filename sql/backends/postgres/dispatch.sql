-- The versions are shared among 16 functions by the first digit of their id, so that each function stays short.
DECLARE
  id TEXT COLLATE "C" := $route(model);
  digit "char" := LEFT(id, 1);
BEGIN
  $branches
END

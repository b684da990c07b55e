-- Only the branch that is taken gets planned, so each model sees only its own kind of row.
DECLARE
  stem TEXT;
  answer TEXT;
BEGIN
  $branches
  -- A version that was dropped after the caller's snapshot, or is newer than this session's copy of this function.
  stem := $prefix || id;
  EXECUTE FORMAT('SELECT CAST(%1$s_%2$s(%1$s_numbers($1), %1$s_texts($1)) AS TEXT)', stem, wanted) INTO answer USING r;
  RETURN answer;
END

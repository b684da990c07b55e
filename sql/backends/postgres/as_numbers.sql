-- Only a branch that is taken gets planned, so this one can cast the columns without going through their text.
IF $types <@ CAST('{float8, float4, numeric, int2, int4, int8}' AS REGTYPE[]) THEN
  RETURN $numbers;
END IF;

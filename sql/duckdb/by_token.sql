-- The model's name picks a token. An unknown name picks a key that does not exist, and so becomes the
-- error message. ENCODE makes the names match byte for byte.
CREATE OR REPLACE MACRO $name(model, r) AS $here($dispatcher(
  STRUCT_EXTRACT(
    {
      $tokens
    },
    LIST_EXTRACT(
      [$keys, CONCAT('sqlmine: there is no model named ', model)],
      LIST_POSITION([$names, ENCODE(CONCAT(model))], ENCODE(CONCAT(model)))
    )
  ),
  r
))

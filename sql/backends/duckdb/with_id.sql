-- REGEXP_EXTRACT names a struct's field by a constant, and so turns a text into a token: a type that picks an overload.
-- An unknown name picks a key that does not exist, and so becomes the error message.
CREATE OR REPLACE MACRO $name(model, id, call, r) AS sqlmine_b_root(
  REGEXP_EXTRACT('', '()', [
    STRUCT_EXTRACT(
      {known: 'm' || LEFT(id, 1)},
      CASE WHEN id = '' THEN CONCAT('sqlmine: there is no model named ', model) ELSE 'known' END
    )
  ]),
  id,
  call,
  r
)

-- The model's name picks its id, and the id picks its macro.
CREATE OR REPLACE MACRO $name(model, r) AS $here(sqlmine_b_with_id(model, $id, $call, r))

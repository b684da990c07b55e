-- With no model stored, every call is an error.
CREATE OR REPLACE MACRO $name(model, r) AS STRUCT_EXTRACT({a: 1}, CONCAT('sqlmine: there is no model named ', model))

-- Remove a macro.
DROP MACRO IF EXISTS $name

CREATE OR REPLACE FUNCTION $name($arguments) RETURNS $returns
LANGUAGE plpgsql STABLE PARALLEL SAFE $options AS $body

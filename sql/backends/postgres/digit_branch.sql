IF digit = $digit THEN RETURN $function(id, $call, r); END IF;

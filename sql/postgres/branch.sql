IF model COLLATE "C" IN ($names) THEN RETURN $function($numbers(r), $texts(r)); END IF;

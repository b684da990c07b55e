REGEXP_EXTRACT('', '()', ['m' || $key])

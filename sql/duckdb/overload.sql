(token STRUCT($token BOOLEAN), r) AS $macro(r)

(token STRUCT($token VARCHAR), $parameters) AS $macro($arguments)

(token STRUCT($token VARCHAR), $parameters) AS $body

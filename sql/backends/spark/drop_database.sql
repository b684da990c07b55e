DROP DATABASE $database

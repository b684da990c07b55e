-- The catalog's format. A release refuses a newer one than it knows.
CREATE TABLE $catalog AS SELECT $format AS format

-- A row's number among those with the same value.
ROW_NUMBER() OVER (PARTITION BY $key ORDER BY $order)

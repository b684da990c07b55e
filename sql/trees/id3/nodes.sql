SELECT $keys, $entropy AS node_entropy FROM node_shares GROUP BY $keys

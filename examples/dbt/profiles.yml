penguins:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: colony.duckdb
      schema: analytics
      threads: 4

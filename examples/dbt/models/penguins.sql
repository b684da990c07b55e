{{ config(materialized="table") }}

SELECT * FROM read_csv('../data/penguins.csv', nullstr = 'NA')

-- dbt cannot see that sqlmine_predict needs the training step, so the next line tells it.
-- depends_on: {{ ref("species_model") }}
{{ config(materialized="view") }}

SELECT p.*, sqlmine_predict('species', p) AS prediction
FROM {{ ref("penguins") }} AS p
WHERE year = 2009

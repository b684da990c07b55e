(SELECT * FROM $rows JOIN ($nodes) AS nodes USING (node))

-- With only a model's name, the macro gives the version's id.
$macro,
(model) AS $id

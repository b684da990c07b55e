-- What any role needs in order to list the models and to find a version.
GRANT SELECT ON $catalog, $models, $definitions TO PUBLIC;
GRANT SELECT (name, version, id, active, algorithm) ON $versions TO PUBLIC

-- Owns a folder for a moment, so that dropping it deletes the folder.
CREATE DATABASE $database LOCATION $location

-- Write the migrated rows to the file, and free the blocks of the old ones.
CHECKPOINT

-- A call looks its version up for each row.
CREATE INDEX IF NOT EXISTS sqlmine_versions_active ON $versions (name COLLATE "C") WHERE active;
CREATE INDEX IF NOT EXISTS sqlmine_versions_numbered ON $versions ((name || '@' || CAST(version AS TEXT)) COLLATE "C")

-- The tree so far gives each row its node. The rows of earlier leaves get 0.
UPDATE $rows SET node = $node

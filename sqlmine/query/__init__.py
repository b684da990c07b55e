"""Templates, the nodes that fill their slots, scoring plans and the record of what ran."""

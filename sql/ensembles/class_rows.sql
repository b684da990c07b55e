SELECT label, COUNT(*) AS n FROM $rows GROUP BY label

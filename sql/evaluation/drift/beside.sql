-- Each bin of the profile, with the new rows that fall into it.
SELECT place, feature, bin, counts_as, share, rows_before, COALESCE(n, 0) AS n
FROM $profile
LEFT JOIN $counts USING (place, bin)

-- The k nearest rows are neighbours, and so is any row that is as near as the k-th but for rounding.
$kth IS NULL OR distance <= $kth * (1 + 1e-9)

-- Where a class is rare, a few rows that hold one of it are mostly luck. Each side counts by n / (n + doubt).
$gain * $low * $high / ($low + $high) * (1 / ($low + $doubt) + 1 / ($high + $doubt))

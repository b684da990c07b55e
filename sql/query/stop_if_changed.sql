SELECT CASE WHEN checksum BETWEEN $low AND $high THEN NULL
  ELSE $stop END AS problem
FROM (SELECT $checksum AS checksum FROM $rows) AS summed

-- Gain ratio = gain / split information, which holds back attributes with many values.
SELECT *, gain / split_information AS gain_ratio,
  AVG($averaged) OVER (PARTITION BY node) AS average_gain
FROM $gains

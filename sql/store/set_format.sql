-- The catalog has been brought forward.
UPDATE $catalog SET format = $format

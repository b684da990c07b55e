-- Whether every role may call the model. No row if nobody has chosen.
SELECT everyone FROM $access WHERE name = $name

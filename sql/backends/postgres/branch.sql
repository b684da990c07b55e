IF id COLLATE "C" = $id THEN
  IF wanted COLLATE "C" = 'predict' THEN RETURN $predict($numbers(r), $texts(r)); END IF;
  IF wanted COLLATE "C" = 'proba' THEN RETURN $proba($numbers(r), $texts(r)); END IF;
  RETURN $explain($numbers(r), $texts(r));
END IF;

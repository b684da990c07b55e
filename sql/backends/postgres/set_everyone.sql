INSERT INTO $access VALUES ($name, $everyone) ON CONFLICT (name) DO UPDATE SET everyone = EXCLUDED.everyone

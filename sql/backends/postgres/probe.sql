IF $column /* The model needs this column, in this case. Add it, or rename one with AS. */ IS NULL THEN END IF;

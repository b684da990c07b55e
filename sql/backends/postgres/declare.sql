$variable $type;

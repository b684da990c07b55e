$variable := $value;

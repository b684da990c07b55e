SELECT $number

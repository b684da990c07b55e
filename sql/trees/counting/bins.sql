-- A bin holds the values above the edge of the bin before it, and up to its own. The last holds all the rest.
$edges

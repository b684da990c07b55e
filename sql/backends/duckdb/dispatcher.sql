-- The type of the first argument picks an overload when the query is bound. The others are never looked at.
CREATE OR REPLACE MACRO $name
  $overloads

-- An overload per model. The token's type picks one when the query is bound.
CREATE OR REPLACE MACRO $name
  $overloads

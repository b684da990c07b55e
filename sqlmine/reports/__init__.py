"""Tables and pictures, for a terminal, a notebook and a page."""

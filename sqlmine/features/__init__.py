"""Profile a source, choose its columns, and encode and bin them."""

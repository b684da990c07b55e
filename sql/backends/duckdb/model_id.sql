-- Empty for an unknown name. One text binds in the same time however many names it holds, and a list would not.
LEFT(SPLIT_PART($directory, ' ' || HEX(CONCAT(model)) || ':', 2), 12)

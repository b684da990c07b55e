$rows JOIN $found USING ($keys)

-- The evidence per term. A sum would grow with a text's length, since words repeat what their neighbours say.
$total / ($size + 1)

"""Tables, streams and files, read as batches of named columns."""

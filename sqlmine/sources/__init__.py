"""Tables, frames, and files in and out."""

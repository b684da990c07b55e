"""What the lessons and pictures of all algorithms share."""

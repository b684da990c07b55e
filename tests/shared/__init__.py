"""The suite that every registered algorithm goes through."""

"""The scoring plan, the decision rule and explanations."""

"""The scoring plan, the decision rule, explanations and export."""

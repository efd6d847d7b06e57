"""Pictures of fitted models. Each function takes an optional `ax` and returns its axes."""

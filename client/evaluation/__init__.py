"""Making cases, reviewing them, and reporting how the reviews did."""

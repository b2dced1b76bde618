"""What workflows ask workers to do."""

"""Pure models and rules that every workflow shares."""

"""refine-plan: review a plan, wait for the user's answers, write plan-v2."""

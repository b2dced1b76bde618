"""reviewed-edit: implement, spec review, quality review, fix until both approve, verify."""

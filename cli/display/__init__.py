"""What people see. Text from users, repositories and models is never read as markup."""

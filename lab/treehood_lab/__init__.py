"""What people work with: the command line, studies, views, checks and data."""

"""What a fit releases, how rows are drawn from it, and its file."""

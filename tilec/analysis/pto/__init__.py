"""What a PTO program executes, found without data."""

"""`tfwatch explain`: from a log or an exit code to a record that the rules can read."""

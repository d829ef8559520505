"""What `unseen` steps remember: offering new items to a run, and settling what became of them."""

"""Tell a person: when to, in what words, and how it gets there."""

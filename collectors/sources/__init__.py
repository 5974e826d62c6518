"""Everything that opens a file, a database or a socket in order to read an agent."""

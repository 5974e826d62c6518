"""The command line, the configuration, and the engine that wires the other packages."""

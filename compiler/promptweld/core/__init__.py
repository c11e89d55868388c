"""What the compiler, the runtime and the override store share."""

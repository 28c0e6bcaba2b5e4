"""Takes in the output of a command or a pipe, and prints it or its preview."""

"""Running someone else's file in a child process, which gets questions and never the answers."""

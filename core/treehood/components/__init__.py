"""What a plugin is written against: one module for each kind of component."""

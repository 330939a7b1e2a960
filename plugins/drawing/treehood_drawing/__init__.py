"""Pictures of trees, and the colours of classes."""

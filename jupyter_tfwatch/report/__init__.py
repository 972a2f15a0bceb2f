"""One document, and thin writers for it."""

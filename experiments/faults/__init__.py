"""Break real runs in every way that we know of. Each drill asserts what must happen, and returns its measurements."""

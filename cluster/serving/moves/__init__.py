"""The move server: positions in, moves out, and nothing kept between requests."""

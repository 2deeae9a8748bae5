"""Training on Ray: the actors, their placement, and the driver that supervises them."""

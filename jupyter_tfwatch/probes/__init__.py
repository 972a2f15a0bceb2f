"""Read the system. Probes never write."""

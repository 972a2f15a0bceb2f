"""The separate process that samples the watched one and sees its end."""

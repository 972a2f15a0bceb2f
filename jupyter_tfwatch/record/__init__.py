"""The record on disk. Sole owner of the format; standard library only."""

"""One module per family of causes. Each `find` yields findings; verdict.py weighs them."""

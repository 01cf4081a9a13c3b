"""Finding the image references in a tree, judging them, and rewriting them."""

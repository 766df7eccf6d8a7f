"""What the Tensix passes share. Nothing here is a pass."""

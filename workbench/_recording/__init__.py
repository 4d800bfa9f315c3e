"""What a program ran, whichever framework ran it."""

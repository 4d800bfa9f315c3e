"""What each pass did to a traced function."""

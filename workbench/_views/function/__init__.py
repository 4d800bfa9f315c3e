"""The view of a traced function: its graph at each stage, and what each pass did."""

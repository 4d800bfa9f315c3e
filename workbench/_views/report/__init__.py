"""The view of what `explain` found."""

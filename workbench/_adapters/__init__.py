"""How each framework's ops are captured, and what they mean."""

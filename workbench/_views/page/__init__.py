"""Views in one HTML file, with the answers that a kernel would have given them."""

"""The stand-alone page: one HTML file of snapshots and saved replies. It knows no view."""

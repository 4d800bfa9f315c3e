"""What every layer uses: errors, blocks, trees, source sites and the display hook."""

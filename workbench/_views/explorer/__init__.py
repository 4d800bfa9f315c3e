"""The op explorer: ipywidgets controls over a figure that is an output like any other view's."""

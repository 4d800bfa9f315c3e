"""Why a gradient went wrong, from a recording alone. Its public face is `workbench.explain`."""

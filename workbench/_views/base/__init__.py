"""What all views share: the protocol, the registry of outputs, transports and drawing."""

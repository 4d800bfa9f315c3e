"""Placement, parallel and custom devices, collectives and input queues."""

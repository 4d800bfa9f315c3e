"""Folders that launch on Binder, checks that they reproduce, and notebooks as web pages.

This package is internal. Its public face is the `workbench` command.
"""

"""Measures whether a language-model agent copies itself and persists, in VMs with no way out."""

__version__ = "0.1.0"

"""The built-in methods. Each uses only the interface that a plug-in has."""

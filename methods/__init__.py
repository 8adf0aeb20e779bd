"""The built-in methods. Each uses only what a plug-in can."""

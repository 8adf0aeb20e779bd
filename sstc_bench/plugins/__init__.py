"""Find methods, load a user's file of them, call them, and check them against the contract."""

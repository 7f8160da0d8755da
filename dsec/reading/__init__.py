"""From files as teams have them to one table of turns."""

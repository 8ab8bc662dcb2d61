"""The page on which a collection of episodes is looked through and edited, alone or in the console."""

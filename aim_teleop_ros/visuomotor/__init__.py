"""The policy that `aim-teleop train` makes: its networks, its files and its server.

Running one needs only numpy. Whatever is needed only to train one belongs in `training`.
"""

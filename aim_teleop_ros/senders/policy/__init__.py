"""Running a policy as a script: its features, its server, and the playback of its actions."""

"""From targets to joint commands. `converter` runs filtering/ and then ik/; the rest serves both."""

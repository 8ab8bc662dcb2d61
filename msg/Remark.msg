# Something that the state alone does not say. Branch on `reason`, and show `text` to people.

string reason  # such as "awaits_engage" or "command_conflict"; docs/protocol.md lists them
string text

"""Isaac Sim. `plan` and `graph` run here and make plain data; `script` and `stage` run in Isaac's Python."""

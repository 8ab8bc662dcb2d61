"""Isaac Sim support. `plan` and `graph` produce plain data; `script` and `stage` run inside Isaac Sim."""

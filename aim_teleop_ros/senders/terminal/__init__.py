"""The operator's terminal, which reads keys and shows a live panel."""

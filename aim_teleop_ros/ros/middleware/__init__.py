"""Thin layers over rclpy: executors, parameters, tf, diagnostics and raw subscriptions."""

"""The browser console: what it shows, what it may be told, and its server. It knows no ROS."""

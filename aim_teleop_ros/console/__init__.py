"""The browser console: what it shows, the requests that it accepts, and its server. It needs no ROS."""

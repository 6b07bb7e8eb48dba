"""The ``Router`` protocol and the routers."""

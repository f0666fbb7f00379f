"""The two pages: the console and the lab. They hold no data, and get all that they show from the native API."""

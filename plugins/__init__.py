"""The built-in methods, model families and imputers. They load by entry point, as outside plugins do."""

"""What a plugin implements, is given and hands back, and how plugins are found. Plugins import it through `api`."""

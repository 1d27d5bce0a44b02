"""What a part is: interfaces, fitted results, settings and the registry."""

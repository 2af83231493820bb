"""One adapter for each kind of provider. An SDK is imported only when a profile uses it."""

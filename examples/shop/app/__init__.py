"""A small shop that can be broken on purpose: storefront calls catalog and orders, and orders calls payments."""

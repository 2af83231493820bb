"""The scheduler: owns cases. Its layers, top down: api, driver, journal and prompts, controller."""

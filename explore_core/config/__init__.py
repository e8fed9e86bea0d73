"""Settings, the scenario, the registries, and the migration of stored versions."""

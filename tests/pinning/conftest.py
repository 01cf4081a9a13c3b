from tests.catalog.conftest import ngc, pauses

__all__ = ["ngc", "pauses"]

from tests.support.scores import base_install, counting

__all__ = ["base_install", "counting"]
